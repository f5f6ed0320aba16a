"""Reading marked stretches of a recording from a table, Audacity's labels or an ELAN file."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import pandas as pd

from paretofuse.corpus.cells import seconds
from paretofuse.corpus.formats import decode, is_binary
from paretofuse.corpus.tables import find_header, read_rows
from paretofuse.errors import ContentError

_UNIT = r"(?:_?time)?(?:_?[(\[]?(?:s|sec|seconds|ms|msec|ss\.msec|hh:mm:ss\.ms)[)\]]?)?"
COLUMNS = {
    "start": f"(?:start|onset|begin|from){_UNIT}",
    "end": f"(?:end|offset|stop|to){_UNIT}",
    "duration": f"duration{_UNIT}",
    "label": "label|event|event_label|class|annotation|predicted|trial_type|type",
    "tier": "tier",
    "recording": "recording|file|filename|id",
}


class Annotation(NamedTuple):
    start: float  # seconds
    end: float
    label: str
    tier: str = ""
    recording: str = ""  # in a table that covers several


def read_annotations(data: bytes) -> list[Annotation]:
    """In the order of their times. An empty file marks nothing."""
    text = "" if is_binary(data) else decode(data)
    if not text.strip() and not is_binary(data):
        return []
    if text.lstrip().startswith("<"):
        return sorted(_from_elan(text))
    header = find_header(data, _names_times)
    if _names_times(header.columns):
        return sorted(_from_table(read_rows(header, as_text=header.columns)))
    return sorted(_from_table(_audacity_rows(text)))


def _roles(columns: list[str]) -> dict[str, str]:
    """The first column that plays each role."""
    pairs = ((role, name) for role in COLUMNS for name in reversed(columns))
    return {role: name for role, name in pairs if re.fullmatch(COLUMNS[role], name)}


def _names_times(columns: list[str]) -> bool:
    roles = _roles(columns)
    return "start" in roles and ("end" in roles or "duration" in roles)


def _audacity_rows(text: str) -> pd.DataFrame:
    """Start, end and free text, between tabs. A backslash starts a range of pitch."""
    rows, lines = {}, text.split("\n")
    for number, line in enumerate(lines, start=1):
        cells = [re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in line.split("\t", 2)]
        if not any(cells) or cells[0] == "\\":
            continue
        if len(cells) > 1 and any(cell[:1].isdigit() for cell in cells[:2]):
            rows[number] = [*cells, ""][:3]
        elif rows:
            raise ContentError(f"line {number} is not a start, an end and a label between tabs.")
    if not rows:
        raise ContentError(
            "it is neither an ELAN file, Audacity's labels, nor a table with the header "
            "start,end,label. Export it as one of those."
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["start", "end", "label"])


def _from_table(rows: pd.DataFrame) -> Iterator[Annotation]:
    roles = _roles(list(rows))
    rows = rows[(rows != "").any(axis=1)]
    starts, ends = seconds(rows[[roles["start"], roles.get("end") or roles["duration"]]]).T
    ends = ends if "end" in roles else starts + ends
    texts = [
        rows[roles[role]] if role in roles else [""] * len(rows)
        for role in ("label", "tier", "recording")
    ]
    for line, start, end, *text in zip(
        rows.index, starts.tolist(), ends.tolist(), *texts, strict=True
    ):
        if not start <= end:
            raise ContentError(f"line {line} lacks a time, or ends before it starts. Correct it.")
        yield Annotation(start, end, *text)


def _from_elan(text: str) -> Iterator[Annotation]:
    """An annotation with no text takes its tier's name, and one with no times its parent's."""
    try:
        document = ElementTree.fromstring(text.lstrip())
        if document.tag != "ANNOTATION_DOCUMENT":
            raise KeyError(document.tag)
        times = _time_slots(document)
        by_id = {each.get("ANNOTATION_ID"): each for each in document.iterfind("TIER/*/*")}
        for tier in document.iterfind("TIER"):
            for annotation in tier.iterfind("*/*"):
                start, end = (times[slot] for slot in _slots(annotation, by_id))
                name = tier.attrib["TIER_ID"]
                label = annotation.findtext("ANNOTATION_VALUE", "").strip()
                yield Annotation(start, end, label or name, name)
    except (ElementTree.ParseError, KeyError, ValueError, RecursionError):
        raise ContentError("it is not a sound ELAN file. Save it again from ELAN.") from None


def _time_slots(document: ElementTree.Element) -> dict[str, float]:
    """In seconds of the media. Slots that have no time of their own lie between those that do."""
    slots = document.findall("TIME_ORDER/TIME_SLOT")
    milliseconds = pd.Series([float(slot.get("TIME_VALUE", "nan")) for slot in slots], dtype=float)
    media = document.find("HEADER/MEDIA_DESCRIPTOR")
    origin = 0 if media is None else float(media.get("TIME_ORIGIN", 0))
    times = (milliseconds.interpolate().fillna(0) + origin) / 1000
    return {slot.attrib["TIME_SLOT_ID"]: time for slot, time in zip(slots, times, strict=True)}


def _slots(
    annotation: ElementTree.Element, by_id: dict[str | None, ElementTree.Element]
) -> tuple[str, str]:
    if parent := annotation.get("ANNOTATION_REF"):
        return _slots(by_id[parent], by_id)
    return annotation.attrib["TIME_SLOT_REF1"], annotation.attrib["TIME_SLOT_REF2"]
