"""Drafting an experiment and a new manifest from a folder of recordings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from paretofuse.discovery.draft import NO_GROUP, Draft, InitOptions
from paretofuse.discovery.layouts import (
    Sample,
    choose_scheme,
    misspelt_speakers,
    speakers_named_by_class,
)
from paretofuse.discovery.listing import KINDS, File, Kind, list_files
from paretofuse.discovery.modalities import (
    FACE_TABLES,
    SIGNAL_TABLES,
    Tables,
    choose_modalities,
    extractor_accepts,
    rejection_reason,
)
from paretofuse.discovery.patterns import Fields, NamingScheme
from paretofuse.discovery.roles import SPEAKERS, assign_roles
from paretofuse.errors import InputError, format_list
from paretofuse.report.spreadsheet import to_csv

LOSSLESS = ("wav", "flac", "aif", "aiff")
MAX_NAMES_SHOWN = 10
TABLE_COLUMNS = "marker columns such as x_0 and y_0, nor timed channels such as ecg or eda"
NOUNS: dict[Kind, str] = {"audio": "sound", "video": "video", "signal": "signal", "table": "marker"}


@dataclass
class Clip:
    """One sample, with the fields from its name and at most one file of each kind."""

    id: str
    fields: Fields
    files: dict[Kind, File]

    @property
    def main_file(self) -> File:
        """The file that stands for the clip in messages and ids."""
        return next(iter(self.files.values()))


@dataclass
class Pairing:
    """The clips, the files whose names do not fit the scheme, and the spare copies of clips."""

    clips: list[Clip] = field(default_factory=list)
    unmatched: list[File] = field(default_factory=list)
    duplicates: list[File] = field(default_factory=list)


def pair_files(files: list[File], scheme: NamingScheme) -> Pairing:
    """Group files into clips by their names, even across folders."""
    pairing, same_name, fields = Pairing(), defaultdict(list), {}
    for file in files:
        if parsed := scheme.parse(file.stem):
            same_name[parsed.clip].append(file)
            fields[file] = parsed.fields
        else:
            pairing.unmatched.append(file)
    by_format = _format_folders(files)
    for key, group in same_name.items():
        for clip_files in [group] if scheme.decode else _split_into_clips(group, by_format):
            best: dict[Kind, File] = {}
            for file in sorted(clip_files, key=_preference):
                if best.setdefault(file.kind, file) != file:
                    pairing.duplicates.append(file)
            first = next(iter(best.values()))
            pairing.clips.append(Clip(key if scheme.decode else first.name, fields[first], best))
    _make_ids_unique(pairing.clips)
    return pairing


def _preference(file: File) -> tuple[Kind, bool, bool, str]:
    """Sort a clip's files: recordings before tables, lossless before lossy, and then by name.

    The last puts RAVDESS's video with sound before its mute one.
    """
    kind = "video" if file.kind == "table" else file.kind
    return kind, file.kind == "table", file.suffix not in LOSSLESS, file.name


def _format_folders(files: list[File]) -> set[str]:
    """Return the names of the folders that sort files by format, such as `wav` beside `mp4`."""
    suffixes = defaultdict(set)
    for file in files:
        for folder in file.folders:
            suffixes[folder].add((file.kind, file.suffix))
    return {folder for folder, formats in suffixes.items() if len(formats) == 1}


def _split_into_clips(same_name: list[File], by_format: set[str]) -> Iterator[list[File]]:
    """Split files of one name into clips. Two in one format are two clips, as in two sessions."""
    if not _repeats_a_format(same_name):
        yield same_name
        return
    places = defaultdict(list)
    for file in same_name:
        places[tuple(name for name in file.folders if name not in by_format)].append(file)
    for group in places.values():
        yield from ([file] for file in group) if _repeats_a_format(group) else [group]


def _repeats_a_format(group: list[File]) -> bool:
    return len({(file.kind, file.suffix) for file in group}) < len(group)


def _make_ids_unique(clips: list[Clip]) -> None:
    """Name all clips by their paths, if any two share a name."""
    for longer in ("stem", "path"):
        if max(Counter(clip.id.strip() for clip in clips).values(), default=1) > 1:
            for clip in clips:
                clip.id = getattr(clip.main_file, longer)


def draft_from_folder(folder: str, options: InitOptions) -> Draft:
    """Return a draft with a new manifest, whose labels and speakers come from the files' names."""
    files, others = list_files(folder)
    media = [file for file in files if file.kind != "table"]
    recordings = media or _readable_tables(folder, files)
    if not recordings:
        raise _no_recordings(folder, files, options)
    scheme = _choose_scheme_or_advise(files, recordings, options)
    tables = [file for file in files if file.kind == "table" and scheme.parse(file.stem)]
    usable = _readable_tables(folder, tables) if media else []
    pairing = pair_files(sorted({*recordings, *usable}), scheme)
    rows, columns = _rows(pairing.clips, folder)
    draft = Draft(manifest=to_csv(pd.DataFrame(rows).sort_values("id")))
    draft.notes += [*_pairing_notes(pairing, scheme), *_unknown_formats(others, files, scheme)]
    used = {file.path for file in (*recordings, *usable)}
    if unused := [file for file in tables if file.path not in used]:
        draft.notes.append(f"Not used, for they hold no {TABLE_COLUMNS}: {_listed(unused)}.")
    fields = pd.DataFrame([clip.fields for clip in pairing.clips])
    assign_roles(draft, fields, options, scheme.title)
    # A `--group` that was not needed to find the speakers confirms that their names are right.
    is_confirmed = options.group and not set(fields).isdisjoint(SPEAKERS)
    if not (is_confirmed or scheme.decode or draft.corpus["group"] == NO_GROUP):
        _check_speaker_names(pairing.clips, draft, options)
    draft.modalities = choose_modalities(columns, options.commercial)
    _describe(draft, pairing, scheme, options)
    return draft


def short_path(url: str) -> str:
    """Return a path relative to the current folder if it lies within, so that both can move."""
    if not Path(url).is_relative_to(Path.cwd()):
        return url
    path = Path(url).relative_to(Path.cwd()).as_posix()
    # Any other start may be taken for a formula, for the home folder or for padding.
    return path if path[0].isalnum() or path == "." else f"./{path}"


def _choose_scheme_or_advise(
    files: list[File], recordings: list[File], options: InitOptions
) -> NamingScheme:
    """Choose the naming scheme. If none fits, suggest that a lone table may be the manifest."""
    try:
        return choose_scheme(recordings, options)
    except InputError as error:
        tables = [file.path for file in files if file.kind == "table" and not file.folders]
        if len(tables) != 1 or options.pattern:
            raise
        command = options.command(corpus=f"{options.corpus.rstrip('/')}/{tables[0]}")
        raise InputError(f"{error}\nIf {tables[0]} lists the clips, run:{command}") from None


def _readable_tables(folder: str, files: list[File]) -> list[File]:
    """Return the tables that hold markers or signals, each marked with that kind.

    A few files decide for all with their extension, so transcripts stay out, and a damaged file
    stays in for `check` to report.
    """

    def kinds_in(tables: list[File]) -> list[Kind]:
        urls = [f"{folder}/{file.path}" for file in tables]
        offers: dict[Kind, Tables] = {"table": FACE_TABLES, "signal": SIGNAL_TABLES}
        return [
            k for k in offers if any(extractor_accepts(urls, table) for table in offers[k].values())
        ]

    usable = []
    for suffix in sorted({file.suffix for file in files if file.kind == "table"}):
        tables = [file for file in files if file.suffix == suffix]
        kinds = kinds_in(tables)
        for file in tables if kinds else ():
            file_kinds = kinds_in([file]) if len(kinds) > 1 else kinds
            usable.append(file._replace(kind=(file_kinds or kinds)[0]))
    return usable


def _no_recordings(folder: str, tables: list[File], options: InitOptions) -> InputError:
    if not tables:
        return InputError(
            f"{options.corpus} holds no recordings ({format_list(list(KINDS), most=4)}). "
            "Name another folder, or a manifest."
        )
    example = tables[len(tables) // 2].path
    cause = rejection_reason(f"{folder}/{example}", SIGNAL_TABLES["ecg"])
    return InputError(
        f"{options.corpus} holds only tables, with no {TABLE_COLUMNS}. As a signal, {example} is "
        f"refused: {cause}\nIf a table has a row for each sample, give `init` that file. If each "
        "is one sample, list them in a manifest, and write an experiment file with the extractor "
        "`biosignal`, `clip-sequence` or `clip-table`."
    )


def _check_speaker_names(clips: list[Clip], draft: Draft, options: InitOptions) -> None:
    """Refuse speakers' names that seem to split one person into several."""
    label, group = draft.corpus["label"], draft.corpus["group"]
    samples = [Sample(c.main_file.path, c.fields[group], c.fields[label]) for c in clips]
    if problems := [*speakers_named_by_class(samples), *misspelt_speakers(samples)]:
        pattern = re.sub(rf"(?i)\{{{group}\b", "{speaker", options.pattern or "")
        command = options.command(pattern=pattern, group="speaker")
        insist = f"If they are different people after all, run:{command}"
        raise InputError("\n".join([*problems, insist]))


def _rows(clips: list[Clip], folder: str) -> tuple[list[dict[str, str]], dict[str, list[str]]]:
    """Return the manifest's rows, and the URLs in each of its columns of files."""
    kinds = {kind for clip in clips for kind in clip.files}
    names: dict[Kind, str] = {kind: kind for kind in NOUNS if kind in kinds}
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


def _pairing_notes(pairing: Pairing, scheme: NamingScheme) -> Iterator[str]:
    if pairing.unmatched:
        yield f"Left out, for not fitting {scheme.title}: {_listed(pairing.unmatched)}."
    if pairing.duplicates:
        yield f"Left out as a second copy or format of a clip: {_listed(pairing.duplicates)}."
    for kind, word in NOUNS.items():
        lacking = [clip.main_file for clip in pairing.clips if kind not in clip.files]
        if 0 < len(lacking) < len(pairing.clips):
            yield f"No {word} file matches {_listed(lacking)}. They stay in, with what they have."


def _unknown_formats(others: list[str], files: list[File], scheme: NamingScheme) -> Iterator[str]:
    """Report the clips that exist only in an unknown format, but not a known clip's side files."""
    clips = {parsed.clip for file in files if (parsed := scheme.parse(file.stem))}
    names = {path: scheme.parse(path.rpartition(".")[0]) for path in others}
    if lone := [path for path, name in names.items() if name and name.clip not in clips]:
        yield f"Left out for an unknown extension: {format_list(lone, most=MAX_NAMES_SHOWN)}."


def _describe(draft: Draft, pairing: Pairing, scheme: NamingScheme, options: InitOptions) -> None:
    counts = Counter(kind for clip in pairing.clips for kind in clip.files)
    draft.findings["Files"] = ", ".join(f"{counts[k]} {NOUNS[k]}" for k in NOUNS if counts[k])
    reason = "" if options.pattern else ", as the folders suggest"
    names = f"as in {scheme.title}" if scheme.decode else f"by {scheme.title}{reason}"
    draft.findings["Names"] = names
    if draft.corpus["group"] != NO_GROUP:
        draft.findings["Speakers"] = "from the names"
    if {"speech", "song"} <= {clip.fields.get("channel") for clip in pairing.clips}:
        draft.notes.append(
            "Speech and song are both in, and the column `channel` tells them apart. "
            "For speech alone, delete the manifest's rows of song."
        )


def _listed(files: list[File]) -> str:
    return format_list(sorted(file.path for file in files), most=MAX_NAMES_SHOWN)
