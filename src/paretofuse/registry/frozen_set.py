"""A frozen set: labelled samples that no model trains on, which score models and gate promotion."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from paretofuse.corpus import paths
from paretofuse.corpus.segments import clip_digest, file_of, overlapping
from paretofuse.corpus.spelling import name_parts, spelling, spelling_problems
from paretofuse.errors import ConflictError, InputError, Problems, format_list
from paretofuse.evaluation.scores import probability_scores, summarise
from paretofuse.experiment.loading import read_toml
from paretofuse.experiment.protocol import CorpusSettings
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.inputs.corpus import read_corpus
from paretofuse.model.inputs import Inputs, InputSorter
from paretofuse.model.predictor import MissingModalityWarning, Model, read_tables
from paretofuse.registry.training import Training
from paretofuse.store import files
from paretofuse.store.registry import PRODUCTION, Registry, Version
from paretofuse.targets.catalog import TARGETS
from paretofuse.targets.metrics import METRICS
from paretofuse.values import Dataset, Grouping, Modality

Digests = Callable[[Iterable[str | None], str], dict[str, str]]
# Extracts a model's clips elsewhere, given the samples and the URL of their manifest.
Extract = Callable[[Model, Inputs, str], dict[str, Dataset]]


class ScoredPredictions(NamedTuple):
    """A model's predictions for a frozen set, and their scores."""

    predictions: pd.DataFrame  # as in a run's predictions.csv
    classes: list[str]
    scores: dict[str, Any]
    unit: str  # what counts once in the scores


class Location(NamedTuple):
    """Where a frozen set's files are."""

    manifest: str
    folder: str | None  # in which the manifest's paths start
    tables: dict[str, str]  # by modality

    @classmethod
    def read(cls, location: str) -> Self:
        """Find them, given the path of a manifest or of a TOML file with an experiment's keys."""
        url = files.locate(location)
        if not url.lower().endswith(".toml"):
            return cls(url, None, {})
        document = read_toml(url, "file")
        try:
            corpus, modalities = document["corpus"], document.get("modalities", {})
            return cls(
                paths.find(corpus["manifest"], url),
                paths.find(corpus["folder"], url) if "folder" in corpus else None,
                {n: paths.find(m["path"], url) for n, m in modalities.items() if "path" in m},
            )
        except (KeyError, TypeError, AttributeError):
            raise InputError(
                f"{url}: name the manifest in corpus.manifest, and each table of features in "
                "modalities.NAME.path."
            ) from None


class FrozenSet:
    """A labelled test corpus, with the checks that a model has not been trained on it."""

    def __init__(
        self,
        location: str,
        training: Training,
        digests: Digests,
        tables: Sequence[str] = (),
        folder: str | None = None,
    ) -> None:
        """Read the manifest with the settings of `training`. Each table is [MODALITY=]PATH."""
        place = Location.read(location)
        folder = files.locate(folder) if folder else place.folder
        self._location = place._replace(folder=folder)
        self.url, self._training, self._tables = place.manifest, training, tables
        settings = CorpusSettings(manifest=self.url, folder=folder, **training.corpus)
        self._corpus = corpus = read_corpus(settings, training.file_columns, self.url, BadClips())
        manifest = corpus.manifest
        columns = filter(manifest.has, training.file_columns)
        clips = [clip for column in columns for clip in manifest.clips(column)]
        urls = [file_of(clip) for clip in clips if clip]
        by_url = digests(urls, self.url)
        self._clips = {clip: own for clip in clips if clip and (own := clip_digest(clip, by_url))}
        problems = Problems([*manifest.id_problems(), *corpus.empty_cells()])
        problems += (
            f"{url}: there is no such file. If the manifest's files lie in another folder, name it "
            "with --folder, or as corpus.folder in a TOML file."
            for url in urls
            if url not in by_url
        )
        problems += [] if manifest.ids else [f"{self.url} has no sample that corpus.drop keeps."]
        misspelt = [
            *spelling_problems(settings.label, corpus.labels),
            *spelling_problems(settings.group, corpus.groups or [], name_parts),
        ]
        problems += (f"{self.url}: {problem}" for problem in misspelt)
        problems.raise_any()
        self.labels = corpus.labels

    def __len__(self) -> int:
        return len(self.labels)

    def require_unseen_by(self, training: Training, who: str) -> None:
        """Refuse a training set that overlaps this set, as far as is known before extraction."""
        if reason := TARGETS[training.target].refusals.get("promote"):
            raise InputError(f"{who} {reason}")
        if training.corpus != self._training.corpus:
            raise InputError(
                f"{who} reads other labels or groups from a manifest, so its score would answer "
                "another question. Compare models with the same [corpus] settings."
            )
        if training.lacks_private_data:
            raise InputError(
                f"The store cannot say what {who} was trained on. "
                "Check it with `paretofuse artifacts verify`."
            )
        self._refuse(who, [*self.groups_named_in(training), *self.files_in(training)])
        datasets = {}
        if training.tables:
            inputs = self._inputs(training.tables, None, training)
            datasets = {n: read_tables(inputs, n, training.tables[n]) for n in inputs.tables}
        self._refuse(who, self.rows_in(training, datasets))

    def score_if_unseen(
        self, model: Model, training: Training, extract: Extract | None = None
    ) -> ScoredPredictions:
        """Score a model on all its modalities, provided that it has seen nothing of this set."""
        self.require_unseen_by(training, model.where)
        inputs, datasets = self.features(model, training, extract)
        if absent := [name for name, dataset in datasets.items() if not dataset.present.any()]:
            raise InputError(
                f"{self.url} has no {format_list(absent)}, which {model.where} reads. Give it the "
                "columns of the training manifest, and put any feature tables beside it or name "
                "them in a TOML file."
            )
        self._refuse(model.where, self.rows_in(training, datasets))
        with warnings.catch_warnings(action="ignore", category=MissingModalityWarning):
            return self.score(model, inputs, datasets)

    def groups_named_in(self, training: Training) -> list[str]:
        """Return this set's groups that the training set has too."""
        return training.groups_among(sorted(set(self._corpus.groups or ())))

    def files_in(self, training: Training) -> list[str]:
        """Return the names of this set's files that were trained on."""
        known = overlapping(self._clips.values(), training.all_clips())
        return [files.file_name(url) for url, digest in self._clips.items() if digest in known]

    def rows_in(self, training: Training, datasets: dict[str, Dataset]) -> list[str]:
        """Return the ids of this set's samples whose features were trained on."""
        ids = self._corpus.manifest.ids
        return [ids[row] for row in training.rows_among(self._corpus, datasets)]

    def features(
        self, model: Model, training: Training, extract: Extract | None = None
    ) -> tuple[Inputs, dict[str, Dataset]]:
        """Return this set's samples, and the features that the model reads from them."""
        inputs = self._inputs(model.bundle.modalities, model.bundle.grouping, training)
        return inputs, model.features(inputs, extract(model, inputs, self.url) if extract else {})

    def score(
        self, model: Model, inputs: Inputs, datasets: dict[str, Dataset]
    ) -> ScoredPredictions:
        """Label this set and score the labels. A class that the model lacks counts as an error."""
        corpus, grouping = self._corpus, model.bundle.grouping
        self._require_same_spelling(model.classes)
        answers = model.predict_gathered(inputs, datasets).drop(columns="modalities_used")
        known = {"group": corpus.groups or "", "fold": "test", "truth": corpus.labels}
        table = pd.DataFrame({"id": answers.pop("id"), **known}).join(answers)
        pooled = grouping and grouping.pooled and corpus.groups
        counted = table.drop_duplicates(["group", "truth"]) if pooled else table
        if pooled and len(mixed := counted["group"][counted["group"].duplicated()].unique()):
            raise InputError(
                f"{self.url}: {format_list(list(mixed))} has more than one class, while the model "
                "gives one decision to each group. Give each group one label."
            )
        classes = sorted({*corpus.labels, *model.classes})
        encode = pd.Index(classes).get_indexer
        truth, predicted = encode(counted["truth"]), encode(counted["predicted"])
        groups = counted["group"].factorize(sort=True)[0] if corpus.groups else None
        columns = [f"p_{name}" for name in classes]
        proba = counted.reindex(columns=columns, fill_value=0.0).to_numpy(copy=True)
        proba[predicted < 0] = np.nan
        scores = summarise(truth, predicted, groups, len(classes))
        scores |= probability_scores(truth, proba)
        return ScoredPredictions(table, classes, scores, "group" if pooled else "sample")

    def _inputs(
        self, modalities: Mapping[str, Modality], grouping: Grouping | None, training: Training
    ) -> Inputs:
        """The samples that are scored, in the corpus's order and with its groups."""
        corpus, location = self._corpus, self._location
        column = corpus.settings.group_column
        names = replace(training.names, label=corpus.settings.label, group=column or "")
        sorter = InputSorter(modalities, None if column else grouping, names, location.folder)
        named = [f"{n}={url}" for n, url in location.tables.items() if n in sorter.tables.settings]
        inputs, ids = sorter.sort([*named, *self._tables], corpus.manifest), corpus.manifest.ids
        if list(inputs.clips) != ids:
            raise InputError(
                f"{format_list(self._tables)}: after the manifest, name tables of features only."
            )
        if corpus.groups:
            inputs.groups = dict(zip(ids, corpus.groups, strict=True))
        return inputs

    def _require_same_spelling(self, classes: list[str]) -> None:
        """Refuse a label such as `Anger`, on which a model with `anger` would always be wrong."""
        by_spelling = {spelling(name): name for name in classes}
        for label in sorted(set(self.labels).difference(classes)):
            if alike := by_spelling.get(spelling(label)):
                raise InputError(
                    f"{self.url} has the label {label!r}, and the model the class {alike!r}. "
                    f"Spell them alike, or evaluate with --set corpus.classes.{alike}={label}."
                )

    def _refuse(self, who: str, seen: list[str]) -> None:
        if seen:
            raise InputError(
                f"{who} trains on {format_list(seen)}, which {self.url} holds too. "
                "Keep a frozen set's speakers, files and rows out of training."
            )


def promote_if_no_worse(
    registry: Registry, new: Version, frozen: FrozenSet, metric: str, extract: Extract | None = None
) -> tuple[bool, str]:
    """Move the alias `production` to a version that scores at least as well on a frozen set.

    Return whether it was promoted, and a sentence that says why.
    """
    history = registry.history(new.name)
    old = history.at(PRODUCTION)
    if old == new:
        return False, f"{new} is in production already."
    if new.number in history.rolled_back:
        return False, f"{new} is not promoted, for it has been rolled back before."
    try:
        scores = []
        for version in filter(None, (new, old)):
            model = Model.published(version)
            training = Training.of_model(model, registry.store)
            scores.append(frozen.score_if_unseen(model, training, extract).scores[metric])
        other = f"{scores[1]:.1%} for {old}" if old else "nothing in production"
        name = METRICS[metric].label
        why = f"its {name} on {len(frozen)} frozen samples is {scores[0]:.1%}, against {other}."
        if scores[0] < scores[-1]:
            return False, f"{new} is not promoted: {why}"
        registry.move(PRODUCTION, new, expected=old, why=why)
    except (InputError, ConflictError) as error:
        return False, f"{new} is not promoted. {error}"
    return True, f"{new} is now in production: {why}"
