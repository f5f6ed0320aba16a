"""Claiming a folder for results, and replacing the results in it without touching other files.

A ledger in the folder says whose results it holds, and has the digest of each file that we wrote.
Any other file is the user's, and so is one of ours that has been edited.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import PurePosixPath

from paretofuse.errors import InputError, StorageError, format_list
from paretofuse.report.naming import plain_words
from paretofuse.store import digests, documents, files
from paretofuse.store.files import for_each, is_remote
from paretofuse.store.locks import locked_in_bucket, locked_on_disk

DEFAULT_FOLDER = "out"
LEDGER = ".paretofuse.json"
SUMMARY, PREDICTIONS = "summary.json", "predictions.csv"
MODEL_FILES = "training.json", "README.md", "value.json", "arrays.safetensors", "model.json"
RUN_FILES = (*(f"model/{name}" for name in MODEL_FILES), PREDICTIONS, "report.html", SUMMARY)
EVALUATION_FILES = PREDICTIONS, SUMMARY
EVALUATION = ""  # the owner of what `evaluate` writes; no experiment has an empty name

# Results without a ledger have this smaller one, which covers only the figures and tables.
EXHIBITS_LEDGER = ".exhibits.json"
BACKUP = ".earlier"


class Folder:
    """An output folder, with the owner and the files that it has when this object is made."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.unverified: list[str] = []  # earlier results that the user may have edited
        if ledger := documents.read(f"{url}/{LEDGER}"):
            owner, written = ledger["owner"], ledger["written"]
        else:
            owner, written = self._without_ledger()
        paths = list({path for path, _ in written})
        on_disk = zip(paths, for_each(self._digest, paths, at=url), strict=True)
        self.ours = {
            path: digest for path, digest in on_disk if digest and [path, digest] in written
        }
        # A ledger that lists nothing is the claim of a run that is under way.
        self.owner: str | None = owner if self.ours or not written else None

    def require_free(self, owner: str, paths: Iterable[str]) -> None:
        """Refuse unless this owner can write these files and lose nothing but its own results."""
        if self.owner not in (None, owner):
            whose = f"the experiment {self.owner!r}" if self.owner else "an evaluation"
            raise InputError(
                f"{self.url} is taken by the results of {whose}, which would be lost. "
                "Name another folder with --out, or remove those results."
            )
        needed = set(paths) - self.ours.keys()
        folders = {path.partition("/")[0] for path in needed if "/" in path}
        theirs = [name for name in folders if files.entry(f"{self.url}/{name}")]
        theirs += self._existing(needed)
        if theirs:
            raise InputError(
                f"{self.url} holds files that you made or edited, which would be lost: "
                f"{format_list(sorted(theirs), most=8)}. Name another folder with --out, or move "
                "them."
            )

    def places_for(self, wanted: Mapping[str, bytes]) -> dict[str, str]:
        """Return each file's place: its own path, or NAME.new.svg if a user's file is there."""
        for path in self._existing(wanted.keys() - self.ours.keys()):
            if self._digest(path) == (digest := digests.of_bytes(wanted[path])):
                self.ours[path] = digest  # nothing is lost by writing the same again
        places = {}
        for path in wanted:
            place = PurePosixPath(path)
            while str(place) not in self.ours and files.exists(f"{self.url}/{place}"):
                place = place.with_suffix(f".new{place.suffix}")
            places[path] = str(place)
        return places

    def replace(self, owner: str, contents: Mapping[str, bytes]) -> None:
        """Put these files in place of the earlier results. The summary marks them as complete."""
        self.require_free(owner, contents)
        for path in self.unverified:
            files.write(f"{self.url}/{BACKUP}/{path}", files.read(f"{self.url}/{path}"))
        new = {(path, digests.of_bytes(data)) for path, data in contents.items()}
        # The ledger lists both sets of files meanwhile, so that a killed run disowns none.
        self._record(owner, {*new, *self.ours.items()})
        files.remove(f"{self.url}/{EXHIBITS_LEDGER}")
        old = sorted(self.ours, key=lambda path: path != SUMMARY)
        in_order = sorted(contents, key=lambda path: path == SUMMARY)
        files.replace_all(
            [f"{self.url}/{path}" for path in old],
            {f"{self.url}/{path}": contents[path] for path in in_order},
        )
        self._record(owner, new)

    def _record(self, owner: str, written: set[tuple[str, str]]) -> None:
        ledger = documents.seal({"owner": owner, "written": sorted(written)})
        files.write(f"{self.url}/{LEDGER}", ledger, flush=True)

    def _without_ledger(self) -> tuple[str | None, list[list[str | None]]]:
        """Results from before there was a ledger, or a copy that left it out, by their summary."""
        summary = {}
        if files.entry(f"{self.url}/{SUMMARY}"):
            with suppress(ValueError, TypeError):
                summary = dict(json.loads(files.read(f"{self.url}/{SUMMARY}")))
        paths: Iterable[str]
        if {"name", "protocol", "stages_computed"} <= summary.keys():
            owner, paths = summary["name"], RUN_FILES
        elif {"evaluated", "unit", "confusion"} <= summary.keys():
            owner, paths = EVALUATION, EVALUATION_FILES
        else:
            return None, []
        self.unverified = [path for path in paths if files.entry(f"{self.url}/{path}")]
        exhibits = (documents.read(f"{self.url}/{EXHIBITS_LEDGER}") or {}).get("written", [])
        return owner, [*exhibits, *([path, self._digest(path)] for path in self.unverified)]

    def _existing(self, paths: Collection[str]) -> list[str]:
        present = for_each(files.exists, [f"{self.url}/{path}" for path in paths], at=self.url)
        return [path for path, exists in zip(paths, present, strict=True) if exists]

    def _digest(self, path: str) -> str | None:
        url = f"{self.url}/{path}"
        return files.entry(url) and digests.of_bytes(files.read(url))


@contextmanager
def claimed_folder(
    asked: str | None, owner: str, paths: Collection[str], wait: bool = False
) -> Iterator[str]:
    """Hold a folder while its results are computed, and give its URL.

    A folder that was asked for is refused if writing these paths would lose anything, or if
    another run holds it and we are not to wait. Unasked, it is the first of `out`, `out-NAME`,
    `out-NAME-2` and so on that is empty or holds this owner's results.
    """
    with ExitStack() as held:
        if asked:
            yield held.enter_context(_claim(files.folder(asked), owner, paths, wait))
            return
        for url in _default_folders(owner):
            with suppress(InputError):
                is_empty = all(name.startswith(".") for name in files.names_in(url))
                if Folder(files.folder(url)).owner == owner or is_empty:
                    held.enter_context(_claim(url, owner, paths, wait=False))
                    break
        yield url


def write_evaluation_files(url: str, contents: Mapping[str, bytes]) -> None:
    """Claim a folder, and replace any earlier evaluation in it with these files."""
    with claimed_folder(url, EVALUATION, contents) as claimed, for_writing(claimed) as folder:
        folder.replace(EVALUATION, contents)


def check_evaluation_folder(url: str) -> None:
    """Refuse before the scoring what `write_evaluation_files` would refuse after it."""
    Folder(files.folder(url)).require_free(EVALUATION, EVALUATION_FILES)


def check_demo_folder(url: str) -> None:
    """Refuse a folder that is taken, before the demo writes its corpus there."""
    if not files.entry(f"{(folder := files.folder(url))}/demo.toml"):
        Folder(folder).require_free("demo", RUN_FILES)


@contextmanager
def for_writing(url: str) -> Iterator[Folder]:
    """Lock a claimed folder and read it again, since the user may have changed it meanwhile."""
    with locked_in_bucket(url):
        yield Folder(url)


def _default_folders(name: str) -> Iterator[str]:
    first = files.locate(DEFAULT_FOLDER)
    yield first
    yield f"{first}-{plain_words(name)}"
    yield from (f"{first}-{plain_words(name)}-{number}" for number in count(2))


@contextmanager
def _claim(url: str, owner: str, paths: Collection[str], wait: bool) -> Iterator[str]:
    with locked_on_disk(url, wait), ExitStack() as undo:
        if is_remote(url):
            with for_writing(url) as folder:
                folder.require_free(owner, paths)
                if folder.owner is None:
                    documents.write(f"{url}/{LEDGER}", {"owner": owner, "written": []})
                    undo.callback(_drop_unused_claim, url)
        else:
            Folder(url).require_free(owner, paths)
        yield url


def _drop_unused_claim(url: str) -> None:
    with suppress(StorageError):  # so as not to hide the error that ended the run
        if not (documents.read(f"{url}/{LEDGER}") or {}).get("written"):
            files.remove(f"{url}/{LEDGER}")
