"""Labelling new samples with a saved model. It needs no store, server or cluster."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from paretofuse.errors import InputError, Problems, some
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.datasets import extract_file, read_table, stack
from paretofuse.model.bundle import read_bundle
from paretofuse.model.inputs import Inputs, InputSorter
from paretofuse.model.member import decide, decision_columns
from paretofuse.store import files
from paretofuse.tracking import Tracker, untracked
from paretofuse.values import Bundle, Dataset

PathLike = str | os.PathLike[str]


class MissingModalityWarning(UserWarning):
    """Some samples were labelled without one of the model's modalities."""


def load_model(folder: PathLike) -> "Model":
    """Load the `model` folder of a run."""
    return Model(*read_bundle(files.locate(folder).rstrip("/")))


class Model:
    """A fused classifier. `card` holds its held-out scores, library versions and licences."""

    def __init__(self, bundle: Bundle, card: dict[str, Any]) -> None:
        self.bundle, self.card = bundle, card
        self.classes = bundle.classes

    def predict(
        self, inputs: PathLike | Iterable[PathLike], *, track: Tracker = untracked
    ) -> pd.DataFrame:
        """Label media files, or the rows of a manifest.

        The columns are `id`, `predicted`, `p_CLASS` for each class, and `modalities_used`.
        """
        paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        if isinstance(inputs, pd.DataFrame) or not all(
            isinstance(p, str | os.PathLike) for p in paths
        ):
            raise InputError("predict takes paths. Save a table as CSV, and give its path.")
        if not paths:
            raise InputError("There is nothing to label. Name media files or a manifest.")
        found = InputSorter(self.bundle).sort([os.fspath(path) for path in paths])
        datasets, problems = {}, Problems()
        for name in self.bundle.modalities:
            with problems.gathered():
                datasets[name] = self._dataset(name, found, track)
        problems.raise_any()
        return self._label(list(found.clips), datasets)

    def _dataset(self, name: str, found: Inputs, track: Tracker) -> Dataset:
        modality = self.bundle.modalities[name]
        settings = EXTRACTORS.parse(modality.settings)
        if name in found.tables:
            return _read_tables(found, name, settings.extractor, modality.names)
        urls = [sample.get(name) for sample in found.clips.values()]
        extractor = EXTRACTORS.build(settings.extractor, settings.arguments())
        clips, problems = [], Problems()
        for url in track(urls, f"Extract {name}"):
            with problems.gathered():
                clip = extract_file(extractor, url) if url else None
                if clip and clip.names != modality.names:
                    problems.append(
                        f"{url}: its {len(clip.names)} features are not the "
                        f"{len(modality.names)} of {name} in training. Give it the same columns."
                    )
                clips.append(clip)
        problems.raise_any()
        return stack(clips, urls)

    def _label(self, ids: list[str], datasets: dict[str, Dataset]) -> pd.DataFrame:
        rows = np.arange(len(ids))
        fused = decide(self.bundle, datasets, rows)
        if not fused.present.any():
            raise InputError(
                f"The model cannot label {some(ids)}. Give it files with {' or '.join(datasets)}."
            )
        for name, dataset in datasets.items():
            if absent := [ids[row] for row in np.flatnonzero(~dataset.present)]:
                warnings.warn(
                    f"No {name} for {some(absent)}. The model's held-out score does not apply "
                    "to samples that lack a modality.",
                    MissingModalityWarning,
                    stacklevel=3,
                )
        return pd.DataFrame(
            {
                "id": ids,
                **decision_columns(self.classes, fused.votes[0], fused.proba[0]),
                "modalities_used": [
                    "+".join(name for name in datasets if datasets[name].present[row])
                    for row in rows
                ],
            }
        )


def _read_tables(found: Inputs, modality: str, extractor: str, columns: list[str]) -> Dataset:
    """A modality's features from one table or several, each of which may hold some samples."""
    ids, urls = list(found.clips), found.tables[modality]
    join = {"ids": ids, "reserved": (), "allow_strays": True}
    tables = [
        read_table(
            extractor, {"columns": columns}, url, None, is_manifest=url == found.listing, **join
        )
        for url in urls
    ]
    counts = np.sum([table.present for table in tables], axis=0)
    if twice := [ids[row] for row in np.flatnonzero(counts > 1)]:
        raise InputError(f"{some(urls)} both have {modality} for {some(twice)}. Give each id once.")
    return Dataset(np.fmax.reduce([table.values for table in tables]), counts > 0, columns)
