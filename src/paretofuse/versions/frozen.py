"""A frozen set: labelled samples that no model trains on, on which versions are compared."""

import warnings
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from paretofuse.errors import InputError, Problems, some
from paretofuse.evaluation.scores import METRICS, score
from paretofuse.experiment.corpus import BadClips, read_corpus, spelling
from paretofuse.experiment.schema import CorpusSettings
from paretofuse.model.predictor import MissingModalityWarning, Model
from paretofuse.store import files
from paretofuse.versions.training import Training

Digests = Callable[[Iterable[str | None], str], dict[str, str]]
Predict = Callable[[Model, str], pd.DataFrame]


class FrozenSet:
    def __init__(self, location: str, like: Training, digests: Digests) -> None:
        """Its manifest is read as that of the training was."""
        self.url, self._like = files.locate(location), like
        settings = CorpusSettings(manifest=self.url, **like.corpus)
        self._corpus = read_corpus(settings, like.file_columns, self.url, BadClips())
        manifest = self._corpus.manifest
        urls = [url for c in filter(manifest.has, like.file_columns) for url in manifest.urls(c)]
        self._clips = digests(urls, self.url)
        problems = Problems([*manifest.id_problems(), *self._corpus.empty_cells()])
        problems += (
            f"{url}: there is no such file." for url in urls if url and url not in self._clips
        )
        problems += [] if manifest.ids else [f"{self.url} has no sample that corpus.drop keeps."]
        problems.raise_any()

    def __len__(self) -> int:
        return len(self._corpus.labels)

    def require_unseen_by(self, training: Training, who: str) -> None:
        if training.corpus != self._like.corpus:
            raise InputError(
                f"{who} reads other labels or groups from a manifest, so its score would answer "
                "another question. Compare models with the same [corpus] settings."
            )
        groups, clips = set(map(spelling, training.groups)), set(training.clips)
        seen = sorted({group for group in self._corpus.groups or () if spelling(group) in groups})
        seen += [files.file_name(url) for url, digest in self._clips.items() if digest in clips]
        if not groups and not clips:
            seen = sorted(set(self._corpus.manifest.ids).intersection(training.ids))
        if seen:
            raise InputError(
                f"{who} trains on {some(seen)}, which {self.url} holds too. "
                "Keep a frozen set's speakers and files out of training."
            )

    def scores(self, model: Model, predict: Predict = Model.predict) -> dict[str, float]:
        with warnings.catch_warnings(action="ignore", category=MissingModalityWarning):
            table = predict(model, self.url).set_index("id").loc[self._corpus.manifest.ids]
        used = {name for names in table["modalities_used"] for name in names.split("+")}
        if absent := sorted(model.bundle.modalities.keys() - used):
            raise InputError(
                f"{self.url} has no {some(absent)}, which {model.version} reads. Give it the "
                "columns of the training manifest, and put any feature tables beside it."
            )
        classes = pd.Index(sorted(set(self._corpus.labels)))
        truth, predicted = (
            classes.get_indexer(each) for each in (self._corpus.labels, table.predicted)
        )
        return {metric: float(score(np.asarray(truth), predicted, metric)) for metric in METRICS}
