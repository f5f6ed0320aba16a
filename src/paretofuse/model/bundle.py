"""The model folder: JSON and safetensors, with a card that is written last."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from safetensors import SafetensorError

from paretofuse.errors import InputError
from paretofuse.store import codec, digests, files
from paretofuse.values import Bundle

FORMAT = 2
CARD, TRAINING = "model.json", "training.json"


def bundle_files(bundle: Bundle, card: dict[str, Any]) -> dict[str, bytes]:
    """Return the files of a model's folder by name, in the order in which to write them."""
    contents = codec.encode(bundle)
    sums = {name: digests.of_bytes(data) for name, data in contents.items()}
    text = json.dumps({"format": FORMAT, **card, "files": sums}, indent=2, ensure_ascii=False)
    return contents | {CARD: text.encode()}


def folder_reader(folder: str) -> Callable[[str], bytes]:
    """Return a function that reads a model folder's files. A missing file reads as empty."""
    names = files.names_in(folder)
    if CARD not in names:
        raise InputError(
            f"{folder} holds no model. Name the folder `model` of a run's output, "
            "or a version such as NAME@latest."
        )
    return lambda name: files.read(f"{folder}/{name}") if name in names else b""


def read_bundle(where: str, read: Callable[[str], bytes]) -> tuple[Bundle, dict[str, Any]]:
    """Return a model and its card, after checking each file against its digest."""
    damaged = "is missing or damaged. Copy the model again, or rerun its experiment."
    try:
        card = json.loads(read(CARD))
        if card["format"] > FORMAT:
            raise InputError(f"{where} was written by a newer paretofuse. Upgrade to load it.")
        sums = {name: card["files"][name] for name in (codec.TREE, codec.ARRAYS)}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{where}/{CARD} {damaged}") from None
    contents = {name: read(name) for name in sums}
    for name, digest in sums.items():
        if digests.of_bytes(contents[name]) != digest:
            raise InputError(f"{where}/{name} {damaged}")
    with suppress(ValueError, KeyError, TypeError, SafetensorError):
        if isinstance(bundle := codec.decode(contents), Bundle):
            return bundle, card
    raise InputError(f"{where} holds something other than a model's plain data, and is not loaded.")


def feature_counts(bundle: Bundle) -> tuple[int, int]:
    """Count the columns that the learners read, and those available after any reducer.

    A network on whole images has no columns to choose from, and counts toward neither.
    """
    used: set[tuple[str, bool, int]] = set()
    offered = used.copy()
    for name, member in bundle.members.items():
        columns = [
            (modality, reducer.reduces, column)
            for modality, reducer in zip(bundle.inputs[name], member.reducers, strict=False)
            for column in range(reducer.width)
        ]
        offered.update(columns)
        used.update(columns if member.columns is None else [columns[c] for c in member.columns])
    return len(used), len(offered)
