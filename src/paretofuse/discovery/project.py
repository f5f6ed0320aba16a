"""Looking at a corpus, and writing its first files only if they make a sound experiment."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory

from paretofuse.discovery.draft import Draft, Wishes, experiment_text
from paretofuse.discovery.from_folder import draft_from_folder
from paretofuse.discovery.from_manifest import draft_from_manifest, lists_files
from paretofuse.discovery.listing import kind_of
from paretofuse.errors import InputError, StorageError
from paretofuse.experiment.loading import validate
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.inputs.corpus import Corpus, read_corpus
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.versions.ownership import is_taken

_GENERIC = re.compile(r"(wav|audio|video|clip|recording|sound|data|corpus|file)s?", re.I)


@dataclass(frozen=True)
class Started:
    draft: Draft
    experiment: Experiment
    corpus: Corpus
    written: list[str]  # the experiment file comes last


def start(wishes: Wishes) -> Started:
    if wishes.name and not re.fullmatch(r"\w[\w.-]*", wishes.name):
        raise InputError(f"--name {wishes.name}: use only letters, digits, - and _.")
    experiment_file = f"{wishes.name or 'experiment'}.toml"
    manifest_file = f"{wishes.name}-manifest.csv" if wishes.name else "manifest.csv"
    _expect_free([experiment_file], wishes)
    draft, folder = _look(wishes)
    texts = {}
    if draft.manifest:
        draft.corpus = {"manifest": manifest_file} | draft.corpus
        texts[manifest_file] = draft.manifest
    name = wishes.name or _name_for(folder)
    experiment = validate(draft.document(name), experiment_file)
    corpus = _tried(experiment, draft, wishes)
    classes = list(corpus.class_counts)
    name = wishes.name or _unclaimed(name, files.locate(experiment_file), classes)
    texts[experiment_file] = experiment_text(draft, name, classes)
    _expect_free(list(texts), wishes)
    _write_all(texts)
    return Started(draft, experiment, corpus, list(texts))


def _look(wishes: Wishes) -> tuple[Draft, str]:
    """A draft, and the corpus's folder."""
    url = files.locate(wishes.corpus).rstrip("/") or "/"
    if not files.entry(url):
        names = files.names_in(url)
        if not names:
            raise InputError(f"{wishes.corpus} is empty or not there. Check the path.")
        draft, folder = _look_into(url, names, wishes), url
    elif wishes.pattern or kind_of(url) in ("audio", "video", "signal"):
        raise InputError(f"{wishes.corpus} is a single file. Name the folder of the recordings.")
    else:
        draft, folder = draft_from_manifest(url, wishes), url.rpartition("/")[0]
    if not draft.modalities:
        raise InputError(
            *draft.notes,
            f"{wishes.corpus} has nothing to learn from: no recordings that can be read, and no "
            "table of features with one row for each id. For several rows an id, write the "
            "experiment file yourself, with the extractor `sequence-table`.",
        )
    return draft, folder


def _look_into(folder: str, names: list[str], wishes: Wishes) -> Draft:
    """A folder's own list of its files goes before what their names suggest."""

    def tables_called(stem: str) -> list[str]:
        own = [n for n in names if n.lower().startswith(f"{stem}.") and kind_of(n) == "table"]
        return [] if wishes.pattern else [f"{folder}/{name}" for name in own]

    if manifests := tables_called("manifest"):
        return draft_from_manifest(manifests[0], wishes)
    if wishes.folder:
        raise InputError("--folder says where a manifest's files are. Name the manifest too.")
    if not (metadata := next(filter(lists_files, tables_called("metadata")), None)):
        return draft_from_folder(folder, wishes)
    try:
        return draft_from_manifest(metadata, wishes)
    except InputError:
        with suppress(InputError):  # it may hold only transcripts, and the names the rest
            return draft_from_folder(folder, wishes)
        raise


def _name_for(folder: str) -> str:
    """Versions of all experiments share a store, where `wav` would say little."""
    *_, parent, own = ["", "", *folder.split("/")]
    return _as_name(parent if parent and _GENERIC.fullmatch(own) else own)


def _as_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text).strip("-")[:100] or "experiment"


def _unclaimed(name: str, experiment_url: str, classes: list[str]) -> str:
    """This name, or a longer one if another project has it in the default store."""
    here, store = _as_name(Path.cwd().name), Store.at(None)
    preferred = [name] if here == name else [name, _as_name(f"{here}-{name}")]
    options = chain(preferred, (f"{name}-{number}" for number in count(2)))
    return next(each for each in options if not is_taken(store, each, experiment_url, classes))


def _tried(experiment: Experiment, draft: Draft, wishes: Wishes) -> Corpus:
    """The corpus as a run would read it, with a new manifest in a scratch folder."""
    columns = [m.column for m in experiment.modalities.values() if isinstance(m, ClipSettings)]
    with TemporaryDirectory(prefix="paretofuse-") as scratch:
        beside = files.locate("experiment.toml")
        if draft.manifest:
            beside = f"{scratch}/experiment.toml"
            files.write(f"{scratch}/{experiment.corpus.manifest}", draft.manifest.encode())
        corpus = read_corpus(experiment.corpus, columns, beside, BadClips())
    problems = list(corpus.problems(experiment.evaluation))
    if problems and draft.manifest:
        source = f"{wishes.corpus}, with names {draft.found['Names']}"
        raise InputError(*(_as_options(p.replace(corpus.manifest.url, source)) for p in problems))
    # The user's own manifest can be mended, or mapped in the experiment file, afterwards.
    draft.notes += [f"To mend before a run: {problem}" for problem in problems]
    return corpus


def _as_options(problem: str) -> str:
    """There is no experiment file yet in which to set a key."""
    problem = problem.replace('set corpus.group = "none"', "add --group none")
    return re.sub(r"corpus\.(label|group)", r"--pattern or --\1", problem)


def _expect_free(names: list[str], wishes: Wishes) -> None:
    other = f"{wishes.name}-2" if wishes.name else "second"
    for name in names:
        if Path(name).exists() or Path(name).is_symlink():
            raise InputError(
                f"{name} is already here, and `init` overwrites nothing. Remove it, or give the "
                f"new files another name:{wishes.command(name=other)}"
            )


def _write_all(texts: dict[str, str]) -> None:
    """All or none. `files.create` would need hard links, which a memory stick lacks."""
    begun: list[Path] = []
    try:
        for name, text in texts.items():
            with Path(name).open("xb") as file:
                begun.append(Path(name))
                file.write(text.encode())
    except BaseException as error:
        for path in begun:
            path.unlink()
        if not isinstance(error, OSError):
            raise
        raise StorageError(
            f"Cannot write {name} here: {error.strerror}. Run `init` in a folder of your own."
        ) from None
