"""What a folder saved by transformers has to be, checked without importing that library."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from paretofuse.errors import WeightsError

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


def architecture(folder: Path, among: tuple[str, ...] = SPEECH + VISION, name: str = "") -> str:
    """The model's type, once it is sure that loading will need no pickle and no foreign code."""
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
    config = _table(folder / "config.json", name)
    if (kind := config.get("model_type")) not in among:
        raise WeightsError(
            f"{name} is of the type {kind!r}. Choose a model of one of these types, which need no "
            f"code of their own: {', '.join(among)}."
        )
    for key, value in _items(config):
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
        files = [folder / f for f in _table(folder / INDEX, name).get("weight_map", {}).values()]
        if files and all(file.parent == folder and file.match(TENSORS[-1]) for file in files):
            return sorted(set(files))
    raise WeightsError(
        f"{name} has no {WHOLE}, and other formats can run code. If you trust it, load it with "
        "transformers, call `save_pretrained` on it and its processor, and name that folder."
    )


def _table(file: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        raise WeightsError(
            f"{name} has no readable {file.name}. Name a model that transformers saved."
        ) from None


def _items(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield key, value
        if isinstance(value, dict):
            yield from _items(value)
