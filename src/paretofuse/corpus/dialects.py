"""The habits of the programs that write feature tables: openSMILE and OpenFace."""

import re
from collections.abc import Collection

import pandas as pd

from paretofuse.corpus.segments import time_columns
from paretofuse.values import Bools, Floats

OPENSMILE_TIME = "frametime"
# openSMILE ends an ARFF row with the clip's class, which must never become a feature.
OPENSMILE_EXTRAS = {"frameindex", OPENSMILE_TIME, "class", "emotion"}
OPENFACE_EXTRAS = {"frame", "face_id", "timestamp", "confidence", "success"}
MAX_REPEATED_STAMPS = 3
_IN_SPACE = r"(?i:eye_lmk_)?[{}]_\d+"


def is_opensmile(columns: Collection[str]) -> bool:
    """Return whether these column keys are those of a table from openSMILE."""
    return any("_sma" in name for name in columns)


def is_openface(columns: Collection[str]) -> bool:
    """Return whether these column keys are those of a table from OpenFace."""
    return "success" in columns and "confidence" in columns


def metadata_columns(columns: Collection[str]) -> set[str]:
    """Return the columns that say where a row comes from, and are not measurements."""
    names = {"start", "end", *time_columns(columns)} if "file" in columns else set()
    names |= OPENSMILE_EXTRAS if is_opensmile(columns) else set()
    return names | (OPENFACE_EXTRAS if is_openface(columns) else set())


def normalise_keys(keys: list[str], typed: list[str]) -> list[str]:
    """Rename openSMILE's `name` to `id`, and add `_mm` to OpenFace's coordinates in space.

    OpenFace's x_0 is in pixels and its X_0 in millimetres, so their keys would be equal.
    """
    if "name" in keys and "id" not in keys and is_opensmile(keys):
        return ["id" if key == "name" else key for key in keys]
    names = [name.strip() for name in typed]
    if {"x_0", "X_0"} <= set(names):
        in_space = _IN_SPACE.format("xyz" if "z_0" in names else "XYZ")  # the set that has a depth
        pairs = zip(keys, names, strict=True)
        return [f"{key}_mm" if re.fullmatch(in_space, name) else key for key, name in pairs]
    return keys


def is_padding(times: Floats, owners: "pd.Series[str] | None" = None) -> Bools:
    """Mark the rows with which openSMILE pads a clip. They repeat its last time."""
    steps = pd.DataFrame({"time": times, "owner": "" if owners is None else owners.to_numpy()})
    is_last = steps["time"] == steps.groupby("owner")["time"].transform("max")
    repeats = steps.groupby(["owner", "time"]).cumcount()
    return (is_last & repeats.between(1, MAX_REPEATED_STAMPS)).to_numpy()
