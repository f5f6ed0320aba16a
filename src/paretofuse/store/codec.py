"""Serialisation of values as JSON plus safetensors.

Unlike unpickling, decoding runs no stored code: it builds only the types in `values.STORABLE`.
"""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from paretofuse.store.migrations import migrate
from paretofuse.values import STORABLE

TREE, ARRAYS = "value.json", "arrays.safetensors"


def encode(value: Any) -> dict[str, bytes]:
    """Return the files that hold a value, by name. Equal values give equal bytes."""
    arrays: dict[str, NDArray[Any]] = {}

    def flatten(node: Any) -> Any:
        # Every JSON object is a tagged pair, so no key that a user chose can pass for a tag.
        if isinstance(node, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.asarray(node, order="C")
            return {"array": name}
        if isinstance(node, dict):
            return {"dict": [[key, flatten(item)] for key, item in node.items()]}
        if is_dataclass(node) and STORABLE.get(type(node).__name__) is type(node):
            return {type(node).__name__: [[key, flatten(item)] for key, item in vars(node).items()]}
        if isinstance(node, list | tuple):
            return [flatten(item) for item in node]
        if isinstance(node, np.generic):
            return node.item()
        if node is None or isinstance(node, str | int | float):
            return node
        raise TypeError(f"A {type(node).__name__} cannot be stored: use arrays and JSON values.")

    encoded = {TREE: json.dumps(flatten(value), separators=(",", ":")).encode()}
    if arrays:
        encoded[ARRAYS] = safetensors.numpy.save(arrays)
    return encoded


def decode(encoded: Mapping[str, bytes]) -> Any:
    """Rebuild a value from the files that `encode` made. Its arrays are read-only."""
    arrays = safetensors.numpy.load(encoded[ARRAYS]) if ARRAYS in encoded else {}
    for array in arrays.values():
        array.flags.writeable = False  # workers share one decoded value among many stages

    def build(tagged: dict[str, Any]) -> Any:
        ((tag, content),) = tagged.items()
        if tag == "array":
            return arrays[content]
        if tag == "dict":
            return dict(content)
        class_name, fields = migrate(tag, dict(content))
        return STORABLE[class_name](**fields)

    return json.loads(encoded[TREE], object_hook=build)
