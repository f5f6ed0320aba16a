"""Finding a pretrained model on disk or on the Hugging Face hub, and pinning its content.

Nothing here imports transformers, so an experiment is checked without loading it.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field
from safetensors import SafetensorError, safe_open

from paretofuse.errors import WeightsError
from paretofuse.features.catalog import ClipSettings
from paretofuse.home import home
from paretofuse.store import digests, files
from paretofuse.store.fingerprints import read_digests

NETWORK_SUFFIXES = (".tflite", ".onnx")  # such a model is one file, and any other is a folder
HUB_NAME = re.compile(
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?<!\.tflite)(?<!\.onnx)(/(?P<file>\w.*\.(tflite|onnx)))?"
)
DIGEST = "sha256:"
CARD = "README.md"

Digests = Callable[[Iterable[str], str], Mapping[str, str]]  # of files, remembered under a name

SPEECH = (
    *("whisper", "wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio"),
    *("unispeech", "unispeech-sat"),
)
VISION = ("vit", "dinov2", "dinov2_with_registers", "deit", "beit", "swin", "clip", "siglip")

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"
PREPROCESSORS = ("preprocessor_config.json", "processor_config.json")
SETTINGS = ("config.json", *PREPROCESSORS)
TENSORS = (WHOLE, INDEX, "model-*-of-*.safetensors")
# With these keys a configuration makes transformers fetch kernels or open other files.
LOADING_KEYS = ("quantization_config", "transformers_weights", "configuration_files")


class Weights(NamedTuple):
    """A pinned model: a name on the hub with a commit, or an absolute path with a digest."""

    model: str
    revision: str

    @classmethod
    def pin(cls, model: str, revision: str | None, beside: str, digests_of: Digests) -> "Weights":
        """Pin the model that a user named, fetching it from the hub if it is not in the cache."""
        place = Path(files.locate(model, beside))
        on_hub = not revision.startswith(DIGEST) if revision else not place.exists()
        if on_hub and HUB_NAME.fullmatch(model):
            return cls(model, _hub_folder(model, revision).name)
        if not place.is_absolute():
            raise WeightsError(f"{model} is not on a disk. Copy it to one, and give its full path.")
        path = cls(str(place), revision or "").location()
        digest = _content_digest(path, lambda names: digests_of(names, str(path)))
        if revision:
            cls(str(path), revision)._check_revision(digest)
        return cls(str(path), digest)

    @property
    def is_local(self) -> bool:
        """Whether the model is a path rather than a name on the hub."""
        return Path(self.model).is_absolute()

    def location(self) -> Path:
        """Return the model's folder or file on this machine."""
        if not self.is_local:
            return _hub_folder(self.model, self.revision) / _hub_parts(self.model)[1]
        named = Path(self.model)
        spare = home() / "pretrained" / named.name
        for path in named, spare:
            if path.exists():
                return path
        copy = f"Copy it there, or to {spare}." if self.revision else "Check the path."
        raise WeightsError(f"{named} does not exist. {copy}")

    def path(self) -> Path:
        """Return the location, after checking that its content is still this revision."""
        path = self.location()
        if self.is_local:
            self._replace(model=str(path))._check_revision(_content_digest(path, read_digests))
        return path

    def licence_note(self) -> str:
        """Return a sentence on the model's licence, as its model card gives it."""
        name = Path(self.model).name if self.is_local else self.model
        folder = self.location() if self.is_local else _hub_folder(self.model, self.revision)
        card = folder / CARD
        if card.is_file() and (licence := stated_licence(card)):
            return (
                f"Features from {name}: its model card gives the licence {licence}, "
                "whose terms may extend to models trained on them."
            )
        return f"Features from {name}: no model card gives its licence. Look up its terms."

    def _check_revision(self, digest: str) -> None:
        if digest != self.revision:
            raise WeightsError(
                f"{self.model} has changed: it is {digest}, and not {self.revision}. "
                "Put the earlier files back, or train again with these."
            )


def _hub_parts(model: str) -> tuple[str, str]:
    """The repository, and the file in it if the model is just one."""
    match = HUB_NAME.fullmatch(model)
    return (match["repository"], match["file"] or "") if match else (model, "")


def _hub_folder(model: str, revision: str | None) -> Path:
    repository, file = _hub_parts(model)
    if file:
        folder = snapshot(repository, revision, [file], lambda at: (at / file).is_file())
        if not (folder / file).is_file():
            raise WeightsError(f"{repository} has no file {file}. Check the name.")
        return folder
    # Its settings come first, so that a wrong model is refused before gigabytes of it are fetched.
    folder = snapshot(repository, revision, SETTINGS, lambda at: (at / SETTINGS[0]).is_file())
    configured_type(folder, SPEECH + VISION, model)
    wanted = SETTINGS + TENSORS
    return snapshot(repository, folder.name, wanted, lambda at: any(at.glob("*.safetensors")))


def _content_digest(path: Path, digests_of: Callable[[list[str]], Mapping[str, str]]) -> str:
    """Return a digest of the files that loading reads, which does not depend on their folder."""
    if path.is_file():
        return DIGEST + digests_of([str(path)])[str(path)]
    found = digests_of([str(file) for each in SETTINGS + TENSORS for file in path.glob(each)])
    return DIGEST + digests.of_json({Path(url).name: found[url] for url in found})


class PretrainedSettings(ClipSettings):
    """Base class for the settings of extractors that run a pretrained model."""

    model: str = Field(min_length=1, description="A name on the Hugging Face hub, or a path.")
    revision: str | None = Field(
        None,
        pattern=r"^\w[\w:./-]*$",
        description="A commit, tag or branch on the hub; by default the cached one, else the "
        "newest. For a path, the `sha256:` digest that its content must have.",
    )

    def pinned(self, beside: str, digests: Digests) -> Self:
        """Return a copy with the exact model and revision, which the implementation is given."""
        weights = Weights.pin(self.model, self.revision, beside, digests)
        return self.model_copy(update=weights._asdict())

    def licence_note(self) -> str:
        return self.weights.licence_note()

    def locations(self) -> dict[str, str]:
        return {"model": self.model} if self.weights.is_local else {}

    @property
    def weights(self) -> Weights:
        """The model and revision that the settings name."""
        return Weights(self.model, self.revision or "")


def missing_extra(library: str) -> WeightsError:
    """Return the error for an optional library that is not installed."""
    return WeightsError(
        f"it needs {library}, which is not installed. "
        'Run `pip install ".[pretrained]"` in the clone of paretofuse.'
    )


def snapshot(
    repository: str, revision: str | None, files: Sequence[str], is_whole: Callable[[Path], bool]
) -> Path:
    """Return the cache's folder of one commit. The hub is asked only if files are missing."""
    if not find_spec("huggingface_hub"):
        raise missing_extra("huggingface_hub")
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True

    def fetch(offline: bool) -> Path:
        wanted = [CARD, *files]
        with disable_progress_bars():
            found = snapshot_download(
                repository, revision=revision, allow_patterns=wanted, local_files_only=offline
            )
        return Path(found)

    with suppress(OSError, ValueError):
        if is_whole(cached := fetch(offline=True)):
            return cached
    try:
        return fetch(offline=False)
    # Its errors share no base class, and can quote signed addresses, so their text is not kept.
    except Exception as error:
        raise WeightsError(_explain(error, repository, revision, constants.HF_HUB_CACHE)) from None


def stated_licence(card: Path) -> str | None:
    """Return the licence in a model card's metadata, or None."""
    from huggingface_hub import metadata_load
    from yaml import YAMLError

    with suppress(OSError, ValueError, YAMLError):
        stated = metadata_load(card) or {}
        licence = stated.get("license_name") or stated.get("license")
        return ", ".join(map(str, licence)) if isinstance(licence, list) else licence
    return None


def _explain(error: Exception, repository: str, revision: str | None, cache: str) -> str:
    from huggingface_hub.errors import HFValidationError, RevisionNotFoundError

    if isinstance(error, HFValidationError):
        return f"{repository} is neither a folder nor a name on the hub. Check the path."
    if isinstance(error, RevisionNotFoundError):
        return f"{repository} has no revision {revision}. Correct `revision`, or leave it out."
    cause = error.__cause__ or error
    responses = (getattr(each, "response", None) for each in (error, cause))
    if any(getattr(response, "status_code", 0) in (401, 403, 404) for response in responses):
        asked = f"{repository} at the revision {revision}" if revision else repository
        return (
            f"{asked} is no folder, and the hub does not give it out. Check the name. "
            "If the model is private or gated, get access and run `hf auth login`."
        )
    pin = f" --revision {revision}" if revision else ""
    return (
        f"{repository} is not in the cache {cache}, and fetching it failed "
        f"({type(cause).__name__}). On a machine that has internet and shares that folder, run "
        f"`hf download {repository}{pin}`."
    )


def architecture(folder: Path, among: tuple[str, ...] = SPEECH + VISION, name: str = "") -> str:
    """Return the model's type, after checking that it loads without pickles or foreign code."""
    name = name or str(folder)
    kind = configured_type(folder, among, name)
    if not any((folder / file).is_file() for file in PREPROCESSORS):
        raise WeightsError(
            f"{name} has no {PREPROCESSORS[0]}. Save its processor there with `save_pretrained`."
        )
    for file in _tensor_files(folder, name):
        try:
            with safe_open(file, "numpy"):
                pass
        except (OSError, SafetensorError):
            raise WeightsError(f"{file} is missing or damaged. Download it again.") from None
    return kind


def configured_type(folder: Path, among: tuple[str, ...], name: str) -> str:
    """Return the type in a model's config.json, refusing one that would load foreign code."""
    config = _read_json(folder / "config.json", name)
    if (kind := config.get("model_type")) not in among:
        raise WeightsError(
            f"{name} is of the type {kind!r}. Choose a model of one of these types, which need no "
            f"code of their own: {', '.join(among)}."
        )
    for key, value in _nested_items(config):
        if value and (key in LOADING_KEYS or ("implementation" in key and "/" in str(value))):
            raise WeightsError(
                f"{name} sets {key}, which would load code or files from elsewhere. "
                "Use the plain version of the model."
            )
    return str(kind)


def _tensor_files(folder: Path, name: str) -> list[Path]:
    if (folder / WHOLE).is_file():
        return [folder / WHOLE]
    if (folder / INDEX).is_file():
        weight_map = _read_json(folder / INDEX, name).get("weight_map", {})
        files = [folder / file for file in weight_map.values()]
        if files and all(file.parent == folder and file.match(TENSORS[-1]) for file in files):
            return sorted(set(files))
    raise WeightsError(
        f"{name} has no {WHOLE}, and other formats can run code. If you trust it, load it with "
        "transformers, call `save_pretrained` on it and its processor, and name that folder."
    )


def _read_json(file: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        raise WeightsError(
            f"{name} has no readable {file.name}. Name a model that transformers saved."
        ) from None


def _nested_items(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield key, value
        if isinstance(value, dict):
            yield from _nested_items(value)
