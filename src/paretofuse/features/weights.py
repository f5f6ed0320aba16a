"""Where a pretrained model lies, and the revision that stands for its content."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from paretofuse.errors import WeightsError
from paretofuse.features import hub, model_folder
from paretofuse.features.model_folder import SETTINGS, SPEECH, TENSORS, VISION
from paretofuse.home import home
from paretofuse.store import digests, files
from paretofuse.store.fingerprints import read_digests

NETWORK_SUFFIXES = (".tflite", ".onnx")  # such a model is one file, and any other is a folder
HUB_NAME = re.compile(
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?<!\.tflite)(?<!\.onnx)(/(?P<file>\w.*\.(tflite|onnx)))?"
)
DIGEST = "sha256:"

Digests = Callable[[Iterable[str], str], Mapping[str, str]]  # of files, remembered under a name


class Weights(NamedTuple):
    """A name on the hub with a commit, or an absolute path with the digest of what lies there."""

    model: str
    revision: str

    @classmethod
    def pin(cls, model: str, revision: str | None, beside: str, digests_of: Digests) -> "Weights":
        """From what a user wrote. It fetches a model of the hub that is not in the cache."""
        place = Path(files.locate(model, beside))
        on_hub = not revision.startswith(DIGEST) if revision else not place.exists()
        if on_hub and HUB_NAME.fullmatch(model):
            return cls(model, _snapshot(model, revision).name)
        if not place.is_absolute():
            raise WeightsError(f"{model} is not on a disk. Copy it to one, and give its full path.")
        path = cls(str(place), revision or "").location()
        found = _content(path, lambda names: digests_of(names, str(path)))
        if revision:
            cls(str(path), revision)._expect(found)
        return cls(str(path), found)

    @property
    def is_local(self) -> bool:
        return Path(self.model).is_absolute()

    def location(self) -> Path:
        """The model's folder or file on this machine."""
        if not self.is_local:
            return _snapshot(self.model, self.revision) / _hub_parts(self.model)[1]
        named = Path(self.model)
        spare = home() / "pretrained" / named.name
        for path in named, spare:
            if path.exists():
                return path
        copy = f"Copy it there, or to {spare}." if self.revision else "Check the path."
        raise WeightsError(f"{named} does not exist. {copy}")

    def path(self) -> Path:
        """The location, once its content is known to be this revision."""
        path = self.location()
        if self.is_local:
            self._replace(model=str(path))._expect(_content(path, read_digests))
        return path

    def licence_note(self) -> str:
        name = Path(self.model).name if self.is_local else self.model
        folder = self.location() if self.is_local else _snapshot(self.model, self.revision)
        card = folder / hub.CARD
        if card.is_file() and (licence := hub.stated_licence(card)):
            return (
                f"Features from {name}: its model card gives the licence {licence}, "
                "whose terms may extend to models trained on them."
            )
        return f"Features from {name}: no model card gives its licence. Look up its terms."

    def _expect(self, found: str) -> None:
        if found != self.revision:
            raise WeightsError(
                f"{self.model} has changed: it is {found}, and not {self.revision}. "
                "Put the earlier files back, or train again with these."
            )


def _hub_parts(model: str) -> tuple[str, str]:
    """The repository, and the file in it if the model is just one."""
    match = HUB_NAME.fullmatch(model)
    return (match["repository"], match["file"] or "") if match else (model, "")


def _snapshot(model: str, revision: str | None) -> Path:
    repository, file = _hub_parts(model)
    if file:
        folder = hub.snapshot(repository, revision, [file], lambda at: (at / file).is_file())
        if not (folder / file).is_file():
            raise WeightsError(f"{repository} has no file {file}. Check the name.")
        return folder
    # Its settings come first, so that a wrong model is refused before gigabytes of it are fetched.
    folder = hub.snapshot(repository, revision, SETTINGS, lambda at: (at / SETTINGS[0]).is_file())
    model_folder.configured_type(folder, SPEECH + VISION, model)
    return hub.snapshot(
        repository, folder.name, SETTINGS + TENSORS, lambda at: any(at.glob("*.safetensors"))
    )


def _content(path: Path, digests_of: Callable[[list[str]], Mapping[str, str]]) -> str:
    """Of the files that loading reads, wherever they lie."""
    if path.is_file():
        return DIGEST + digests_of([str(path)])[str(path)]
    found = digests_of([str(file) for each in SETTINGS + TENSORS for file in path.glob(each)])
    return DIGEST + digests.of_json({Path(url).name: found[url] for url in found})
