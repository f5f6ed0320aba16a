"""A published dataset as a table."""

import json
from math import prod

import numpy as np
import pandas as pd

from paretofuse.errors import InputError
from paretofuse.report.spreadsheet import to_csv
from paretofuse.store import codec, files
from paretofuse.store.registry import Version
from paretofuse.values import Dataset
from paretofuse.versions.publishing import IDS


def export(version: Version, url: str) -> int:
    """Write CSV or Parquet, as the name asks, and return the number of rows."""
    if version.about["kind"] != "dataset":
        raise InputError(f"{version} is no dataset. Name a modality, as `artifacts list` shows it.")
    if not url.lower().endswith((".csv", ".parquet")):
        raise InputError(f"{url}: end its name with .csv or .parquet.")
    if files.exists(url):
        raise InputError(f"{url} exists, and would be lost. Name another file, or remove it.")
    dataset = codec.decode({name: version.read(name) for name in (codec.TREE, codec.ARRAYS)})
    table = as_table(dataset, json.loads(version.read(IDS)))
    is_csv = url.lower().endswith(".csv")
    files.write(url, to_csv(table).encode() if is_csv else table.to_parquet(index=False))
    return len(table)


def as_table(dataset: Dataset, ids: list[str]) -> pd.DataFrame:
    """A row a sample, or a step of a sequence. An absent sample's row is empty."""
    shape = dataset.values.shape[1:]
    names = dataset.names or ["pixel_" + "_".join(map(str, at)) for at in np.ndindex(shape)]
    values = dataset.values.reshape(len(dataset.values), prod(shape))
    if dataset.offsets is None:
        table = pd.DataFrame(values[dataset.present], np.flatnonzero(dataset.present), names)
        return pd.concat([pd.Series(ids, name="id"), table], axis=1)
    owners = pd.Series(np.repeat(ids, np.diff(dataset.offsets)), name="id")
    return pd.concat([owners, pd.DataFrame(values, columns=names)], axis=1)
