"""Gathering each clip's files, which may lie in several folders."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from paretofuse.survey.folder import File, Kind
from paretofuse.survey.namings import Fields, Naming

LOSSLESS = ("wav", "flac", "aif", "aiff")


@dataclass
class Clip:
    id: str
    fields: Fields
    files: dict[Kind, File]


@dataclass
class Pairing:
    clips: list[Clip] = field(default_factory=list)
    unfit: list[File] = field(default_factory=list)  # their names do not follow the naming
    spare: list[File] = field(default_factory=list)  # further copies or formats of a clip


def pair(found: list[File], naming: Naming) -> Pairing:
    pairing, namesakes, fields = Pairing(), defaultdict(list), {}
    for file in found:
        if reading := naming.read(file.stem):
            namesakes[reading.clip].append(file)
            fields[file] = reading.fields
        else:
            pairing.unfit.append(file)
    by_format = _format_folders(found)
    for key, group in namesakes.items():
        for own in [group] if naming.decode else _told_apart(group, by_format):
            best: dict[Kind, File] = {}
            for file in sorted(own, key=_preference):
                if best.setdefault(file.kind, file) != file:
                    pairing.spare.append(file)
            first = next(iter(best.values()))
            pairing.clips.append(Clip(key if naming.decode else first.name, fields[first], best))
    _make_ids_unique(pairing.clips)
    return pairing


def _preference(file: File) -> tuple[Kind, bool, bool, str]:
    """Tables come after recordings. By name, RAVDESS's video with sound precedes its mute one."""
    kind = "video" if file.kind == "table" else file.kind
    return kind, file.kind == "table", file.suffix not in LOSSLESS, file.name


def _format_folders(found: list[File]) -> set[str]:
    """The names of folders, such as `wav` beside `mp4`, that sort files by format."""
    suffixes = defaultdict(set)
    for file in found:
        for folder in file.folders:
            suffixes[folder].add((file.kind, file.suffix))
    return {folder for folder, own in suffixes.items() if len(own) == 1}


def _told_apart(namesakes: list[File], by_format: set[str]) -> Iterator[list[File]]:
    """Two files of one name and format are two clips, as in two sessions."""
    if not _repeats_a_format(namesakes):
        yield namesakes
        return
    places = defaultdict(list)
    for file in namesakes:
        places[tuple(name for name in file.folders if name not in by_format)].append(file)
    for own in places.values():
        yield from ([file] for file in own) if _repeats_a_format(own) else [own]


def _repeats_a_format(group: list[File]) -> bool:
    return len({(file.kind, file.suffix) for file in group}) < len(group)


def _make_ids_unique(clips: list[Clip]) -> None:
    """If two clips share a name, all are named by their paths."""
    for longer in ("stem", "path"):
        if max(Counter(clip.id.strip() for clip in clips).values(), default=1) > 1:
            for clip in clips:
                clip.id = getattr(next(iter(clip.files.values())), longer)
