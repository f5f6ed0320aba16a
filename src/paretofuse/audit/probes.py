"""Reading one file from end to end, as far as the experiment's modalities will."""

from base64 import b64decode, b64encode
from collections import deque
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from paretofuse.audit.signatures import Signature
from paretofuse.audit.sound import hear
from paretofuse.corpus.segments import whole_of
from paretofuse.errors import InputError, NoTrackError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor
from paretofuse.features.catalog import (
    AUDIO_SUFFIXES,
    TABLE_SUFFIXES,
    VIDEO_SUFFIXES,
    BiosignalSettings,
    ClipSettings,
)
from paretofuse.features.opening import HeldFile, opened

SOUND, VIDEO = "sound", "video"


@dataclass
class Look:
    """What a file holds. It is stored as JSON, and says nothing of the file's name."""

    problem: str | None = None
    lacks: list[str] = field(default_factory=list)  # sound, video, or a modality's name
    seconds: float | None = None
    silent: bool = False
    clipped: float = 0
    words: str = ""  # the signature's parts, in base 64
    signs: str = ""

    @property
    def signature(self) -> Signature:
        words, signs = b64decode(self.words), b64decode(self.signs)
        return Signature(np.frombuffer(words, np.uint32), np.frombuffer(signs, np.uint8))


class Probe:
    """Media are decoded, and tables go through their extractors, which are quick."""

    def __init__(self, modalities: dict[str, ClipSettings]) -> None:
        tracks = {_track(modality) for modality in modalities.values()}
        self.tracks = [track for track in (SOUND, VIDEO) if track in tracks]
        self.tables = {
            name: modality
            for name, modality in modalities.items()
            if not _track(modality) and set(modality.suffixes) & set(TABLE_SUFFIXES)
        }
        self._readers = {name: modality.build() for name, modality in self.tables.items()}
        signals = [each for each in self.tables.values() if isinstance(each, BiosignalSettings)]
        self._timer = signals[0].duration().build() if signals else None

    def look(self, clips: list[str]) -> list[Look]:
        """Segments of one file share its opening."""
        with HeldFile() as held:
            return [self._look(clip, held) for clip in clips]

    def _look(self, clip: str, held: HeldFile) -> Look:
        look = Look()
        try:
            with opened(clip, held=held) as file:
                for part in (*self.tracks, *self.tables):
                    if not self._holds(file, part, look):
                        look.lacks.append(part)
                if self._timer and (length := _extracted(self._timer, file)) is not None:
                    look.seconds = float(length[0])
        except InputError as error:
            return Look(problem=str(error).removeprefix(f"{clip}: "))
        return look

    def _holds(self, file: IO[bytes], part: str, look: Look) -> bool:
        try:
            if part in self._readers:
                return _extracted(self._readers[part], file) is not None
            if part == SOUND:
                look.seconds, look.silent, look.clipped, signature = hear(file)
                look.words, look.signs = (b64encode(part.data).decode() for part in signature)
            else:
                ((last, _),) = deque(media.timed_frames(file, rate=5), maxlen=1)
                look.seconds = look.seconds or last
        except NoTrackError:
            return False
        return True


def _extracted(reader: ClipExtractor, file: IO[bytes]) -> np.ndarray | None:
    whole_of(file).seek(0)
    features = reader.extract(file)
    return features.values if features else None


def _track(modality: ClipSettings) -> str | None:
    """An extractor of sound also takes videos, so sound is asked for first."""
    if set(modality.suffixes) & set(AUDIO_SUFFIXES):
        return SOUND
    return VIDEO if set(modality.suffixes) & set(VIDEO_SUFFIXES) else None
