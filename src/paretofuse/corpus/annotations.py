"""Reading marked stretches of a recording from a table, Audacity's labels or an ELAN file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from math import isnan
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
import pandas as pd

from paretofuse.corpus.cells import UNKNOWN_NUMBER, seconds
from paretofuse.corpus.formats import decode, is_binary
from paretofuse.corpus.manifest import Manifest
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.segments import DECIMALS, read_times, time_columns
from paretofuse.corpus.spelling import spelling
from paretofuse.corpus.tables import column_key, find_header, read_rows
from paretofuse.errors import ContentError, suggest
from paretofuse.values import Floats

LABEL_COLUMNS = "label|event|event_label|class|annotation|predicted|trial_type|type"
# These give the label if they are filled in more often than the above.
OTHER_LABEL_COLUMNS = (
    "species|(?:common|scientific|class|event|display)_name|species_code|(?:call|event|sound)_type"
    "|sound_event|category|behaviou?r|stage|text"
)
ID_COLUMNS = "(?:recording|clip)(?:_?(?:id|name))?"
FILE_COLUMNS = "(?:audio|video|sound|wav|in|input)?_?(?:file_?(?:name|path)?|path)|fname|audio|wav"
RAVEN_FILES = "begin_file", "begin_path"
RAVEN_OFFSET = "file_offset_(s)"
_NO_EVENT = {*UNKNOWN_NUMBER, "-", "no event", "no events", "nocall", "no call", "background"}

_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,6}$", re.IGNORECASE)


class Annotation(NamedTuple):
    """A labelled interval of a recording."""

    start: float  # seconds
    end: float
    label: str
    tier: str = ""
    recording: str = ""  # in a table that covers several


class AnnotationFile(NamedTuple):
    """The annotations of a file, and where each came from."""

    annotations: list[Annotation]  # in the file's order
    lines: list[int]  # the line of each; 0 in an ELAN file
    recording_column: str | None = None

    @property
    def names_files(self) -> bool:
        """Whether the recording column holds file names rather than ids."""
        return not re.fullmatch(f"id|{ID_COLUMNS}", self.recording_column or "")


def read_annotations(data: bytes) -> list[Annotation]:
    """Return a file's annotations, sorted by time. An empty file has none."""
    return sorted(read_annotation_file(data).annotations)


def read_annotation_file(data: bytes, label_column: str | None = None) -> AnnotationFile:
    """Read annotations with their line numbers. `label_column` names a table's labels."""
    text = "" if is_binary(data) else decode(data)
    if text.strip() in ("", "[]") and not is_binary(data):
        return AnnotationFile([], [])
    if text.lstrip().startswith("<"):
        return AnnotationFile(marks := list(_from_elan(text)), [0] * len(marks))
    header = find_header(data, lambda columns: bool(time_columns(columns)))
    if time_columns(header.columns):
        return _from_table(read_rows(header, header.columns, lone_cells=True), label_column)
    return _from_table(_audacity_rows(text), None)


def _audacity_rows(text: str) -> pd.DataFrame:
    """Parse Audacity's labels: start, end and text between tabs. Pitch ranges are skipped."""
    rows, lines = {}, text.split("\n")
    for number, line in enumerate(lines, start=1):
        cells = [re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in line.split("\t", 2)]
        if not any(cells) or cells[0] == "\\":
            continue
        if len(cells) > 1 and any(cell[:1].isdigit() for cell in cells[:2]):
            rows[number] = [*cells, ""][:3]
        elif rows or ("\t" in text and re.match(r"[\d.]+[ ,;]+\d", line)):  # else it is a title
            raise ContentError(f"line {number} is not a start, an end and a label between tabs.")
    if not rows:
        raise ContentError(
            "it is neither an ELAN file, Audacity's labels, nor a table with the header "
            "start,end,label. Export it as one of those."
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["start", "end", "label"])


def _from_table(rows: pd.DataFrame, label_column: str | None) -> AnnotationFile:
    recording = _recording_column(rows)
    names = (_label_column(rows, label_column), "tier", recording)
    labels, tiers, recordings = (rows.get(name, [""] * len(rows)) for name in names)
    starts, ends = _times(rows)
    result = AnnotationFile([], [], recording)
    columns = rows.index, starts.tolist(), ends.tolist(), labels, tiers, recordings
    for line, start, end, label, tier, owner in zip(*columns, strict=True):
        # DCASE and BIDS give a recording that has no event a row with no times.
        if isnan(start) and isnan(end) and spelling(label).replace("_", " ") in _NO_EVENT:
            continue
        if not start <= end:
            raise ContentError(f"line {line} lacks a time, or ends before it starts. Correct it.")
        result.annotations.append(Annotation(start, end, label, tier, owner))
        result.lines.append(line)
    return result


def _times(rows: pd.DataFrame) -> tuple[Floats, Floats]:
    """In seconds from the start of each row's own recording."""
    starts, ends, from_duration = read_times(rows)
    if from_duration:  # BIDS allows an unknown duration, which leaves a point in time
        ends = np.where(np.isnan(ends) | np.isnan(starts), starts, ends)
    if {"begin_file", "end_file"} <= set(rows):
        for line in rows.index[rows["begin_file"] != rows["end_file"]][:1]:
            raise ContentError(f"line {line} runs on into another file. Split it in two there.")
    # Over a sequence of files, Raven's Begin Time runs on from one file to the next.
    if RAVEN_OFFSET in rows:
        within = seconds(rows[[RAVEN_OFFSET]])[:, 0]
        return within, (within + ends - starts).round(DECIMALS)
    if any(rows[name].nunique() > 1 for name in RAVEN_FILES if name in rows):
        raise ContentError(
            "it covers several files, over which Raven's times run on. Save it again with the "
            "measurement File Offset (s)."
        )
    return starts, ends


def _label_column(rows: pd.DataFrame, asked: str | None) -> str | None:
    if asked:
        if column_key(asked) not in rows:
            raise ContentError(
                f"it has no column {asked!r} (events.column). {suggest(asked, rows)}"
            )
        return column_key(asked)
    usual, others = _filled(rows, LABEL_COLUMNS), _filled(rows, OTHER_LABEL_COLUMNS)
    return max([*usual[:1], *others], key=lambda name: (rows[name] != "").sum(), default=None)


def _recording_column(rows: pd.DataFrame) -> str | None:
    """Find the column that names recordings. `id` is tried last, as it may number the rows."""
    patterns = (*RAVEN_FILES, ID_COLUMNS, FILE_COLUMNS, "id")
    return next((name for pattern in patterns for name in _filled(rows, pattern)), None)


def _filled(rows: pd.DataFrame, pattern: str) -> list[str]:
    return [name for name in rows if re.fullmatch(pattern, name) and (rows[name] != "").any()]


def _from_elan(text: str) -> Iterator[Annotation]:
    """Yield the annotations of an ELAN file.

    An annotation with no text takes its tier's name, and one with no times its parent's.
    """
    try:
        document = fromstring(text.lstrip())
        if document.tag != "ANNOTATION_DOCUMENT":
            raise KeyError(document.tag)
        times = _time_slots(document)
        by_id = {node.get("ANNOTATION_ID"): node for node in document.iterfind("TIER/*/*")}
        for tier in document.iterfind("TIER"):
            for annotation in tier.iterfind("*/*"):
                start, end = (times[slot] for slot in _slots(annotation, by_id))
                name = tier.attrib["TIER_ID"]
                label = annotation.findtext("ANNOTATION_VALUE", "").strip()
                yield Annotation(start, end, label or name, name)
    except (ParseError, KeyError, ValueError, RecursionError):
        raise ContentError("it is not a sound ELAN file. Save it again from ELAN.") from None


def _time_slots(document: Element) -> dict[str, float]:
    """In seconds of the media. Slots that have no time of their own lie between those that do."""
    slots = document.findall("TIME_ORDER/TIME_SLOT")
    milliseconds = pd.Series([float(slot.get("TIME_VALUE", "nan")) for slot in slots], dtype=float)
    media = document.find("HEADER/MEDIA_DESCRIPTOR")
    origin = 0 if media is None else float(media.get("TIME_ORIGIN", 0))
    times = (milliseconds.interpolate().fillna(0) + origin) / 1000
    return {slot.attrib["TIME_SLOT_ID"]: time for slot, time in zip(slots, times, strict=True)}


def _slots(annotation: Element, by_id: dict[str | None, Element]) -> tuple[str, str]:
    if parent := annotation.get("ANNOTATION_REF"):
        return _slots(by_id[parent], by_id)
    return annotation.attrib["TIME_SLOT_REF1"], annotation.attrib["TIME_SLOT_REF2"]


class RecordingNames:
    """An index of a manifest's rows by id and by file name.

    A name may have more or fewer folders than the manifest gives, and another extension or none.
    """

    def __init__(self, manifest: Manifest, file_columns: Sequence[str]) -> None:
        self._ids = manifest.ids
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for row, name in enumerate(manifest.ids if manifest.has("id") else ()):
            self._by_id[spelling(as_id(name))].append(row)
        for column in filter(manifest.has, file_columns):
            paths = zip(manifest.column(column), manifest.urls(column), strict=True)
            for row, spellings in enumerate(paths):
                for parts in filter(None, (_parts(path or "") for path in spellings)):
                    self._by_stem[_stem(parts[-1])].append((row, parts))

    def rows_named(self, name: str, is_file: bool, likely: Collection[int]) -> list[int]:
        """Return the rows that match a name best. Among equal matches, `likely` ones win.

        `is_file` says that the name comes from a column of files, so that a file is preferred to an
        id.
        """
        fits = [
            ((not is_file, 0, self._ids[row] == name, row in likely), row)
            for row in self._by_id.get(spelling(as_id(name)), ())
        ]
        *folders, base = _parts(name) or [""]
        for stem in {base, _stem(base)}:
            for row, (*listed, file) in self._by_stem.get(stem, ()):
                pairs = list(zip(reversed(folders), reversed(listed), strict=False))
                if all(ours == theirs for ours, theirs in pairs):
                    fits.append(((is_file, len(pairs), file == base, row in likely), row))
        best = max((fit for fit, _ in fits), default=None)
        return sorted({row for fit, row in fits if fit == best})


def _parts(path: str) -> list[str]:
    return [spelling(part) for part in as_id(path).split("/") if part.strip(".")]


def _stem(name: str) -> str:
    return spelling(_EXTENSION.sub("", name))
