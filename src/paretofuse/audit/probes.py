"""Reading one file from end to end, as far as the experiment's modalities will."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import IO, Any

import numpy as np

from paretofuse.audit.audio import Signature, summarise_audio
from paretofuse.audit.findings import UNKNOWN
from paretofuse.audit.video import summarise_video
from paretofuse.corpus.segments import whole_of
from paretofuse.errors import InputError, NoTrackError
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.catalog import AUDIO_SUFFIXES, TABLE_SUFFIXES, VIDEO_SUFFIXES, ClipSettings
from paretofuse.features.datasets import mean_step
from paretofuse.features.extraction import HeldFile, cached_extractor, opened
from paretofuse.features.signals.settings import BiosignalSettings
from paretofuse.store import digests

SOUND, VIDEO = "sound", "video"


@dataclass
class FileSummary:
    """What a file holds, without its name. It is stored as JSON, so arrays are `packed`.

    `tables` has the `layout`, `steps` and `means` of each modality that reads the file as a table.
    """

    problem: str | None = None
    lacks: list[str] = field(default_factory=list)  # sound, video, or a modality's name
    is_blank: bool = False  # it is a table in which no modality finds anything
    seconds: float | None = None
    silent: bool = False
    clipped: float = 0
    samples: str = ""  # the digest of the decoded sound
    units: dict[str, str] = field(default_factory=dict)  # of a signal's channels
    words: str = ""
    signs: str = ""
    loudness: str = ""
    thumbnails: str = ""
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def signature(self) -> Signature:
        words, signs = unpacked(self.words, np.uint32), unpacked(self.signs, np.uint8)
        return Signature(words, signs, unpacked(self.loudness, np.uint8))

    def means(self, modality: str) -> np.ndarray:
        """Return the mean of each feature that a modality reads from the file."""
        return unpacked(self.tables[modality]["means"])


def packed(array: np.ndarray) -> str:
    """Encode an array as text, for JSON."""
    return b64encode(array.tobytes()).decode()


def unpacked(text: str, dtype: type = np.float32) -> np.ndarray:
    """Decode an array that was `packed`."""
    return np.frombuffer(b64decode(text), dtype)


def part_read_by(name: str, modality: ClipSettings) -> str:
    """Name what a file has to hold for this modality, as `FileSummary.lacks` does."""
    return _track(modality) or name


class Probe:
    """Reads files to their end and summarises them.

    Sound and video are decoded, and tables go through their extractors, which are quick.
    """

    def __init__(self, modalities: dict[str, ClipSettings], timer: ClipSettings | None) -> None:
        """`timer` is the extraction that says how long a file lasts, if one is needed."""
        tracks = {_track(modality) for modality in modalities.values()}
        self.tracks = [track for track in (SOUND, VIDEO) if track in tracks]
        self.tables = {
            name: modality
            for name, modality in modalities.items()
            if not _track(modality) and set(modality.suffixes) & set(TABLE_SUFFIXES)
        }
        signals = [each for each in self.tables.values() if isinstance(each, BiosignalSettings)]
        self.timer = timer or (signals[0].duration() if signals else None)

    def summarise(self, clips: list[str]) -> list[dict[str, Any] | None]:
        """Return the fields of each clip's FileSummary, or None for a file that is not there."""
        with HeldFile() as held:  # segments of one file share its opening
            summaries = [self._summarise(clip, held) for clip in clips]
        return [asdict(summary) if summary else None for summary in summaries]

    def _summarise(self, clip: str, held: HeldFile) -> FileSummary | None:
        summary = FileSummary()
        if not (self.tracks or self.tables or self.timer):
            return summary
        try:
            with opened(clip, held=held) as file:
                for part in (*self.tracks, *self.tables):
                    if not self._holds(file, part, summary):
                        summary.lacks.append(part)
                if self.timer and (length := _extracted(self.timer, file)):
                    end = length.values[0] if length.times is None else length.times[-1]
                    summary.seconds = float(end)
        except InputError as error:
            if not error.bad_clips:
                return None
            return FileSummary(problem=str(error).removeprefix(f"{clip}: "))
        summary.is_blank = not self.tracks and not summary.tables
        return summary

    def _holds(self, file: IO[bytes], part: str, summary: FileSummary) -> bool:
        try:
            if part in self.tables:
                if features := _extracted(self.tables[part], file):
                    summary.tables[part] = _table_summary(features)
                    summary.units |= _reader(self.tables[part], file).units(file)
                return features is not None
            if part == SOUND:
                summary.seconds, summary.silent, summary.clipped, summary.samples, signature = (
                    summarise_audio(file)
                )
                summary.words, summary.signs = packed(signature.words), packed(signature.signs)
                summary.loudness = packed(signature.loudness)
            else:
                last, thumbnails = summarise_video(file)
                summary.seconds, summary.thumbnails = summary.seconds or last, packed(thumbnails)
        except NoTrackError:
            return False
        return True


def _reader(modality: ClipSettings, file: IO[bytes]) -> ClipExtractor:
    """Return the modality's extractor, with the file rewound for it."""
    whole_of(file).seek(0)
    return cached_extractor(modality.extractor, modality.arguments())


def _extracted(modality: ClipSettings, file: IO[bytes]) -> Features | None:
    with suppress(NoTrackError):
        return _reader(modality, file).extract(file)
    return None


def _table_summary(features: Features) -> dict[str, Any]:
    steps = features.values if features.is_sequence else features.values[None]
    return {
        "layout": digests.of_json([features.names, features.shape])[:16],
        "steps": len(steps) if features.is_sequence else UNKNOWN,
        "means": packed(mean_step(steps)),
    }


def _track(modality: ClipSettings) -> str | None:
    """Return the track that a modality reads. Sound is first, as its extractors take videos."""
    if set(modality.suffixes) & set(AUDIO_SUFFIXES):
        return SOUND
    return VIDEO if set(modality.suffixes) & set(VIDEO_SUFFIXES) else None
