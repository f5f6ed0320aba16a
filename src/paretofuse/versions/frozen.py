"""A frozen set: labelled samples that no model trains on, on which finished models are scored."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus.segments import clip_digest, file_of, overlapping
from paretofuse.corpus.spelling import spelling
from paretofuse.errors import InputError, Problems, some
from paretofuse.evaluation.probabilities import judge
from paretofuse.evaluation.scores import summarise
from paretofuse.experiment.bad_clips import BadClips
from paretofuse.experiment.corpus import read_corpus
from paretofuse.experiment.protocol import CorpusSettings
from paretofuse.model.predictor import MissingModalityWarning, Model
from paretofuse.store import files
from paretofuse.versions.training import Training, mark, row_marks

Digests = Callable[[Iterable[str | None], str], dict[str, str]]
Predict = Callable[[Model, str], pd.DataFrame]


class Scored(NamedTuple):
    predictions: pd.DataFrame  # as in a run's predictions.csv
    classes: list[str]
    scores: dict[str, Any]


class FrozenSet:
    def __init__(self, location: str, like: Training, digests: Digests) -> None:
        """Its manifest is read as that of the training was."""
        self.url, self._like = files.locate(location), like
        settings = CorpusSettings(manifest=self.url, **like.corpus)
        self._corpus = read_corpus(settings, like.file_columns, self.url, BadClips())
        manifest = self._corpus.manifest
        clips = [
            clip for c in filter(manifest.has, like.file_columns) for clip in manifest.clips(c)
        ]
        urls = [file_of(clip) for clip in clips if clip]
        found = digests(urls, self.url)
        self._clips = {clip: own for clip in clips if clip and (own := clip_digest(clip, found))}
        problems = Problems([*manifest.id_problems(), *self._corpus.empty_cells()])
        problems += (f"{url}: there is no such file." for url in urls if url not in found)
        problems += [] if manifest.ids else [f"{self.url} has no sample that corpus.drop keeps."]
        problems.raise_any()
        self.labels = self._corpus.labels

    def __len__(self) -> int:
        return len(self.labels)

    def require_unseen_by(self, training: Training, who: str) -> None:
        if training.detects_events:
            raise InputError(
                f"{who} detects events, and a frozen set has one label a sample. "
                "Score it on a fixed test set with corpus.split, and move its alias by hand."
            )
        if training.corpus != self._like.corpus:
            raise InputError(
                f"{who} reads other labels or groups from a manifest, so its score would answer "
                "another question. Compare models with the same [corpus] settings."
            )
        if seen := [*self.groups_named_in(training), *self.samples_in(training)]:
            raise InputError(
                f"{who} trains on {some(seen)}, which {self.url} holds too. "
                "Keep a frozen set's speakers and files out of training."
            )

    def groups_named_in(self, training: Training) -> list[str]:
        known = set(training.groups)
        return sorted(
            name for name in set(self._corpus.groups or ()) if mark(spelling(name)) in known
        )

    def samples_in(self, training: Training) -> list[str]:
        """By their files' content or, in a corpus of tables alone, by their rows."""
        if rows := set(training.rows):
            marked = zip(self._corpus.manifest.ids, row_marks(self._corpus), strict=True)
            return [name for name, own in marked if own in rows]
        known = overlapping(self._clips.values(), training.clips)
        return [files.file_name(url) for url, digest in self._clips.items() if digest in known]

    def score(self, model: Model, predict: Predict = Model.predict, whole: bool = True) -> Scored:
        """A class that the model lacks is an error. With `whole`, it needs every modality."""
        corpus, ids = self._corpus, self._corpus.manifest.ids
        with warnings.catch_warnings(
            action="ignore" if whole else "always", category=MissingModalityWarning
        ):
            table = predict(model, self.url).set_index("id").loc[ids].reset_index()
        used = {name for names in table.pop("modalities_used") for name in names.split("+")}
        if whole and (absent := sorted(model.bundle.modalities.keys() - used)):
            raise InputError(
                f"{self.url} has no {some(absent)}, which {model.where} reads. Give it the "
                "columns of the training manifest, and put any feature tables beside it."
            )
        known = {"id": ids, "group": corpus.groups or "", "fold": "test", "truth": corpus.labels}
        table = pd.DataFrame(known).join(table.drop(columns="id"))
        pooled = model.bundle.grouping and model.bundle.grouping.pooled and corpus.groups
        counted = table.drop_duplicates(["group", "truth"]) if pooled else table
        classes = sorted({*corpus.labels, *model.classes})
        truth, predicted = (
            pd.Index(classes).get_indexer(counted[c]) for c in ("truth", "predicted")
        )
        groups = counted["group"].factorize(sort=True)[0] if corpus.groups else None
        proba = counted.reindex(columns=[f"p_{name}" for name in classes], fill_value=0.0).to_numpy(
            copy=True
        )
        proba[predicted < 0] = np.nan
        return Scored(
            table, classes, summarise(truth, predicted, groups, len(classes)) | judge(truth, proba)
        )
