"""Creating a project's first files, once they are known to make a valid experiment."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from paretofuse.discovery.draft import Draft, InitOptions, experiment_text
from paretofuse.discovery.from_folder import draft_from_folder
from paretofuse.discovery.from_manifest import draft_from_manifest, lists_files
from paretofuse.discovery.listing import kind_of
from paretofuse.errors import InputError, StorageError, format_list
from paretofuse.experiment.loading import validate
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.inputs.corpus import Corpus, read_corpus
from paretofuse.registry.ownership import is_taken
from paretofuse.store import files
from paretofuse.store.artifacts import Store

_GENERIC = re.compile(r"(wav|audio|video|clip|recording|sound|data|corpus|file)s?", re.I)


@dataclass(frozen=True)
class NewProject:
    """What `init` made. `written` lists the new files, with the experiment file last."""

    draft: Draft
    experiment: Experiment
    corpus: Corpus
    written: list[str]

    def summary(self) -> dict[str, str]:
        """Return what was discovered about the corpus, by topic."""
        corpus, findings = self.corpus, dict(self.draft.findings)
        source, groups = findings.pop("Speakers", None), sorted(set(corpus.groups or ()))
        classes = [f"{label} ({count})" for label, count in corpus.class_counts.items()]
        speakers = (
            f"{len(groups)} {source}: {format_list(groups, most=12)}" if groups else "not known"
        )
        modalities = [
            f"{name} ({table['extractor']})" if name != table["extractor"] else name
            for name, table in self.draft.modalities.items()
        ]
        return findings | {
            "Classes": f"{len(classes)} in `{corpus.settings.label}`: {format_list(classes, 12)}",
            "Speakers": speakers,
            "Modalities": ", ".join(modalities),
        }

    def notes(self) -> Iterator[str]:
        """Yield the warnings about the corpus, missing speakers and the extractors' licences."""
        yield from (*self.draft.notes, *self.corpus.notices())
        if self.corpus.groups is None:
            yield (
                "With no speakers, one person may be in both training and testing, and the score "
                "will be higher than on anybody new. The report says so."
            )
        for licence in {m.licence_note() for m in self.experiment.used.values()} - {None}:
            written = " and ".join(self.written)
            yield f"{licence} To avoid it, remove {written}, and add --commercial to `init`."


def create_project(options: InitOptions) -> NewProject:
    """Discover a corpus, and write its experiment file and any manifest in the current folder."""
    if options.name and not re.fullmatch(r"\w[\w.-]*", options.name):
        raise InputError(f"--name {options.name}: use only letters, digits, - and _.")
    experiment_file = f"{options.name or 'experiment'}.toml"
    manifest_file = f"{options.name}-manifest.csv" if options.name else "manifest.csv"
    _refuse_existing([experiment_file], options)
    draft, folder = _discover(options)
    texts = {}
    if draft.manifest:
        draft.corpus = {"manifest": manifest_file} | draft.corpus
        texts[manifest_file] = draft.manifest
    name = options.name or _name_for(folder)
    experiment = validate(draft.document(name), experiment_file)
    corpus = _read_drafted_corpus(experiment, draft, options)
    classes = list(corpus.class_counts)
    name = options.name or _unclaimed_name(name, files.locate(experiment_file), classes)
    texts[experiment_file] = experiment_text(draft, name, classes)
    _refuse_existing(list(texts), options)
    _write_all(texts)
    return NewProject(draft, experiment, corpus, list(texts))


def _discover(options: InitOptions) -> tuple[Draft, str]:
    """Return a draft for the corpus, and the corpus's folder."""
    url = files.locate(options.corpus).rstrip("/") or "/"
    if not files.entry(url):
        if not (names := files.names_in(url)):
            raise InputError(f"{options.corpus} is empty or not there. Check the path.")
        draft, folder = _discover_folder(url, names, options), url
    elif options.pattern or kind_of(url) in ("audio", "video", "signal"):
        raise InputError(f"{options.corpus} is a single file. Name the folder of the recordings.")
    else:
        draft, folder = draft_from_manifest(url, options), url.rpartition("/")[0]
    if not draft.modalities:
        raise InputError(
            *draft.notes,
            f"{options.corpus} has nothing to learn from: no recordings that can be read, and no "
            "table of features with one row for each id. For several rows an id, write the "
            "experiment file yourself, with the extractor `sequence-table`.",
        )
    return draft, folder


def _discover_folder(folder: str, names: list[str], options: InitOptions) -> Draft:
    """Return a draft for a folder. A manifest in it takes precedence over the files' names."""

    def tables_called(stem: str) -> list[str]:
        matches = [n for n in names if n.lower().startswith(f"{stem}.") and kind_of(n) == "table"]
        return [] if options.pattern else [f"{folder}/{name}" for name in matches]

    if manifests := tables_called("manifest"):
        return draft_from_manifest(manifests[0], options)
    if options.folder:
        raise InputError("--folder says where a manifest's files are. Name the manifest too.")
    if not (metadata := next(filter(lists_files, tables_called("metadata")), None)):
        return draft_from_folder(folder, options)
    try:
        return draft_from_manifest(metadata, options)
    except InputError:
        with suppress(InputError):  # it may hold only transcripts, with labels in the file names
            return draft_from_folder(folder, options)
        raise


def _name_for(folder: str) -> str:
    """Name an experiment after its folder, or after the parent of a generic one such as `wav`."""
    *_, parent, last = ["", "", *folder.split("/")]
    return _as_name(parent if parent and _GENERIC.fullmatch(last) else last)


def _as_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:100] or "experiment"


def _unclaimed_name(name: str, experiment_url: str, classes: list[str]) -> str:
    """Return this name, or a longer one if another project has it in the default store."""
    here, store = _as_name(Path.cwd().name), Store.at(None)
    preferred = [name] if here == name else [name, _as_name(f"{here}-{name}")]
    candidates = chain(preferred, (f"{name}-{number}" for number in count(2)))
    return next(
        option for option in candidates if not is_taken(store, option, experiment_url, classes)
    )


def _read_drafted_corpus(experiment: Experiment, draft: Draft, options: InitOptions) -> Corpus:
    """Read the corpus as a run would, with any new manifest in a scratch folder."""
    columns = [m.column for m in experiment.modalities.values() if isinstance(m, ClipSettings)]
    with TemporaryDirectory(prefix="paretofuse-") as scratch:
        base_url = files.locate("experiment.toml")
        if draft.manifest:
            base_url = f"{scratch}/experiment.toml"
            files.write(f"{scratch}/{experiment.corpus.manifest}", draft.manifest.encode())
        corpus = read_corpus(experiment.corpus, columns, base_url, BadClips())
    problems = list(corpus.problems(experiment.evaluation))
    if problems and draft.manifest:
        source = f"{options.corpus}, with names {draft.findings['Names']}"
        raise InputError(*(_as_options(p.replace(corpus.manifest.url, source)) for p in problems))
    # The user's own manifest can be mended, or mapped in the experiment file, afterwards.
    draft.notes += [f"To mend before a run: {problem}" for problem in problems]
    return corpus


def _as_options(problem: str) -> str:
    """Reword a problem to name the options of `init`, since there is no experiment file yet."""
    problem = problem.replace('set corpus.group = "none"', "add --group none")
    return re.sub(r"corpus\.(label|group)", r"--pattern or --\1", problem)


def _refuse_existing(names: list[str], options: InitOptions) -> None:
    other = f"{options.name}-2" if options.name else "second"
    for name in names:
        if Path(name).exists() or Path(name).is_symlink():
            raise InputError(
                f"{name} is already here, and `init` overwrites nothing. Remove it, or give the "
                f"new files another name:{options.command(name=other)}"
            )


def _write_all(texts: dict[str, str]) -> None:
    """Write all files or none. `files.create` would need hard links, which a memory stick lacks."""
    opened: list[Path] = []
    try:
        for name, text in texts.items():
            with Path(name).open("xb") as file:
                opened.append(Path(name))
                file.write(text.encode())
    except BaseException as error:
        for path in opened:
            path.unlink()
        if not isinstance(error, OSError):
            raise
        raise StorageError(
            f"Cannot write {name} here: {error.strerror}. Run `init` in a folder of your own."
        ) from None
