"""A draft, with a new manifest, from a folder of recordings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from paretofuse.discovery.draft import NO_GROUP, Draft, Wishes
from paretofuse.discovery.layouts import Sample, choose_naming, speaker_problems
from paretofuse.discovery.listing import KINDS, File, Kind, list_files
from paretofuse.discovery.modalities import (
    FACE_TABLES,
    SIGNAL_TABLES,
    Tables,
    choose_modalities,
    objection,
    suits,
)
from paretofuse.discovery.patterns import Fields, Naming
from paretofuse.discovery.roles import SPEAKERS, assign_roles
from paretofuse.errors import InputError, some
from paretofuse.report.spreadsheet import to_csv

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


MOST_NAMES_SHOWN = 10
TABLE_COLUMNS = "marker columns such as x_0 and y_0, nor timed channels such as ecg or eda"
WORDS: dict[Kind, str] = {"audio": "sound", "video": "video", "signal": "signal", "table": "marker"}


def draft_from_folder(folder: str, wishes: Wishes) -> Draft:
    found, others = list_files(folder)
    played = [file for file in found if file.kind != "table"]
    recordings = played or _readable_tables(folder, found)
    if not recordings:
        raise _no_recordings(folder, found, wishes)
    naming = _naming(found, recordings, wishes)
    tables = [file for file in found if file.kind == "table" and naming.read(file.stem)]
    usable = _readable_tables(folder, tables) if played else []
    pairing = pair(sorted({*recordings, *usable}), naming)
    rows, columns = _rows(pairing.clips, folder)
    draft = Draft(manifest=to_csv(pd.DataFrame(rows).sort_values("id")))
    draft.notes += [*_leftovers(pairing, naming), *_unknown_formats(others, found, naming)]
    used = {file.path for file in (*recordings, *usable)}
    if unused := [file for file in tables if file.path not in used]:
        draft.notes.append(f"Not used, for they hold no {TABLE_COLUMNS}: {_paths(unused)}.")
    fields = pd.DataFrame([clip.fields for clip in pairing.clips])
    assign_roles(draft, fields, wishes, naming.title)
    # Where `--group` was not needed to find the speakers, it insists that they are right.
    insists = wishes.group and not set(fields).isdisjoint(SPEAKERS)
    if not (insists or naming.decode or draft.corpus["group"] == NO_GROUP):
        _expect_one_name_a_person(pairing.clips, draft, wishes)
    draft.modalities = choose_modalities(columns, wishes.commercial)
    _describe(draft, pairing, naming, wishes)
    return draft


def short_path(url: str) -> str:
    """From the current folder if it lies within, so that the two can move together."""
    if not Path(url).is_relative_to(Path.cwd()):
        return url
    path = Path(url).relative_to(Path.cwd()).as_posix()
    # Any other start may be taken for a formula, for the home folder or for padding.
    return path if path[0].isalnum() or path == "." else f"./{path}"


def _naming(found: list[File], recordings: list[File], wishes: Wishes) -> Naming:
    """A lone table at the top, such as metadata.csv, may be the manifest under another name."""
    try:
        return choose_naming(recordings, wishes)
    except InputError as error:
        tables = [file.path for file in found if file.kind == "table" and not file.folders]
        if len(tables) != 1 or wishes.pattern:
            raise
        command = wishes.command(corpus=f"{wishes.corpus.rstrip('/')}/{tables[0]}")
        raise InputError(f"{error}\nIf {tables[0]} lists the clips, run:{command}") from None


def _readable_tables(folder: str, found: list[File]) -> list[File]:
    """The tables that hold markers or signals, each with that kind.

    A few files decide for all of their extension. So transcripts stay out, and a damaged file
    stays in for `check` to name.
    """

    def kinds_in(tables: list[File]) -> list[Kind]:
        urls = [f"{folder}/{file.path}" for file in tables]
        offers: dict[Kind, Tables] = {"table": FACE_TABLES, "signal": SIGNAL_TABLES}
        return [k for k, own in offers.items() if any(suits(urls, each) for each in own.values())]

    usable = []
    for suffix in sorted({file.suffix for file in found if file.kind == "table"}):
        tables = [file for file in found if file.suffix == suffix]
        kinds = kinds_in(tables)
        for file in tables if kinds else ():
            own = kinds_in([file]) if len(kinds) > 1 else kinds
            usable.append(file._replace(kind=(own or kinds)[0]))
    return usable


def _no_recordings(folder: str, tables: list[File], wishes: Wishes) -> InputError:
    if not tables:
        return InputError(
            f"{wishes.corpus} holds no recordings ({some(list(KINDS), most=4)}). "
            "Name another folder, or a manifest."
        )
    example = tables[len(tables) // 2].path
    cause = objection(f"{folder}/{example}", SIGNAL_TABLES["ecg"])
    return InputError(
        f"{wishes.corpus} holds only tables, with no {TABLE_COLUMNS}. As a signal, {example} is "
        f"refused: {cause}\nIf a table has a row for each sample, give `init` that file. If each "
        "is one sample, list them in a manifest, and write an experiment file with the extractor "
        "`biosignal`, `clip-sequence` or `clip-table`."
    )


def _expect_one_name_a_person(clips: list[Clip], draft: Draft, wishes: Wishes) -> None:
    label, group = draft.corpus["label"], draft.corpus["group"]
    samples = [
        Sample(next(iter(clip.files.values())).path, clip.fields[group], clip.fields[label])
        for clip in clips
    ]
    if problems := list(speaker_problems(samples)):
        pattern = re.sub(rf"(?i)\{{{group}\b", "{speaker", wishes.pattern or "")
        command = wishes.command(pattern=pattern, group="speaker")
        insist = f"If they are different people after all, run:{command}"
        raise InputError("\n".join([*problems, insist]))


def _rows(clips: list[Clip], folder: str) -> tuple[list[dict[str, str]], dict[str, list[str]]]:
    """The manifest's rows, and the URLs in each of its columns of files."""
    kinds = {kind for clip in clips for kind in clip.files}
    names: dict[Kind, str] = {kind: kind for kind in WORDS if kind in kinds}
    names[next(iter(names))] = "file"
    if "table" in names:
        names["table"] = "markers"
    rows, columns = [], {name: list[str]() for name in names.values()}
    for clip in clips:
        row = {"id": clip.id}
        for kind, name in names.items():
            # A video's own sound stands in for a sound file that is missing.
            file = clip.files.get(kind) or (clip.files.get("video") if kind == "audio" else None)
            row[name] = short_path(f"{folder}/{file.path}") if file else ""
            if kind in clip.files:
                columns[name].append(f"{folder}/{clip.files[kind].path}")
        rows.append(row | clip.fields)
    return rows, columns


def _leftovers(pairing: Pairing, naming: Naming) -> Iterator[str]:
    if pairing.unfit:
        yield f"Left out, for not fitting {naming.title}: {_paths(pairing.unfit)}."
    if pairing.spare:
        yield f"Left out as a second copy or format of a clip: {_paths(pairing.spare)}."
    for kind, word in WORDS.items():
        lacking = [next(iter(c.files.values())) for c in pairing.clips if kind not in c.files]
        if 0 < len(lacking) < len(pairing.clips):
            yield f"No {word} file matches {_paths(lacking)}. They stay in, with what they have."


def _unknown_formats(others: list[str], found: list[File], naming: Naming) -> Iterator[str]:
    """Name the clips that exist only in another format, but not the files that go with a clip."""
    clips = {reading.clip for file in found if (reading := naming.read(file.stem))}
    readings = {path: naming.read(path.rpartition(".")[0]) for path in others}
    if lone := [path for path, each in readings.items() if each and each.clip not in clips]:
        yield f"Left out for an unknown extension: {some(lone, most=MOST_NAMES_SHOWN)}."


def _describe(draft: Draft, pairing: Pairing, naming: Naming, wishes: Wishes) -> None:
    counts = Counter(kind for clip in pairing.clips for kind in clip.files)
    draft.found["Files"] = ", ".join(
        f"{counts[k]} {word}" for k, word in WORDS.items() if counts[k]
    )
    if naming.decode:
        draft.found["Names"] = f"as in {naming.title}"
    else:
        draft.found["Names"] = f"by {naming.title}" + (
            "" if wishes.pattern else ", as the folders suggest"
        )
    if draft.corpus["group"] != NO_GROUP:
        draft.found["Speakers"] = "from the names"
    if {"speech", "song"} <= {clip.fields.get("channel") for clip in pairing.clips}:
        draft.notes.append(
            "Speech and song are both in, and the column `channel` tells them apart. "
            "For speech alone, delete the manifest's rows of song."
        )


def _paths(found: list[File]) -> str:
    return some(sorted(file.path for file in found), most=MOST_NAMES_SHOWN)
