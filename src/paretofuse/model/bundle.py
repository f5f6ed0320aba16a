"""The model folder: JSON and safetensors, with a card that is written last."""

import json
from typing import Any

from paretofuse.errors import InputError
from paretofuse.store import codec, digests, files
from paretofuse.values import Bundle

FORMAT = 1
CARD = "model.json"


def write_bundle(folder: str, bundle: Bundle, card: dict[str, Any]) -> None:
    contents = codec.encode(bundle)
    for name, data in contents.items():
        files.write(f"{folder}/{name}", data)
    sums = {name: digests.of_bytes(data) for name, data in contents.items()}
    text = json.dumps({"format": FORMAT, **card, "files": sums}, indent=2, ensure_ascii=False)
    files.write(f"{folder}/{CARD}", text.encode())


def read_bundle(folder: str) -> tuple[Bundle, dict[str, Any]]:
    """The model and its card. Every file is checked against its digest before it is decoded."""
    if CARD not in files.names_in(folder):
        raise InputError(f"{folder} holds no model. Name the folder `model` of a run's output.")
    damaged = "is missing or damaged. Copy the model again, or rerun its experiment."
    try:
        card = json.loads(files.read(f"{folder}/{CARD}"))
        if card["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer paretofuse. Upgrade to load it.")
        sums = {name: card["files"][name] for name in (codec.TREE, codec.ARRAYS)}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder}/{CARD} {damaged}") from None
    contents = {}
    for name, digest in sums.items():
        if name in files.names_in(folder):
            contents[name] = files.read(f"{folder}/{name}")
        if digests.of_bytes(contents.get(name, b"")) != digest:
            raise InputError(f"{folder}/{name} {damaged}")
    return codec.decode(contents), card


def feature_counts(bundle: Bundle) -> tuple[int, int]:
    """The columns that the learners read, and those on offer to them after any reducer.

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
