"""How classes are encoded, split, scored and written out."""

from typing import Any, ClassVar

import numpy as np

from paretofuse.evaluation.folds import partition
from paretofuse.evaluation.scores import (
    paired_difference,
    pooled_by_unit,
    probability_scores,
    summarise,
)
from paretofuse.targets.base import Difference, HeldOut, OutputRows, Target, evenly_spaced
from paretofuse.targets.metrics import HIT_RATES
from paretofuse.values import Bundle, Dataset, Evaluation, Floats, Fold, Ints, Profiles, Samples


class Classification(Target):
    """Each sample has one class. A model gives each class's probability, and decides on one."""

    name = "classes"
    card_fields: ClassVar[tuple[str, ...]] = ("classes",)
    trivial_system = "Commonest class"
    metrics = tuple(HIT_RATES.values())
    score_fields: ClassVar[tuple[str, ...]] = (
        *("uar", "uar_interval", "accuracy", "accuracy_interval"),
        *("macro_f1", "auc", "calibration_error"),
    )

    def partition(self, labels: Ints, groups: Ints | None, n_parts: int) -> Ints:
        return partition(labels, groups, n_parts)

    def typical_rows(self, fold: Fold, most: int) -> Ints:
        train = fold.outer.train
        return evenly_spaced(train[np.argsort(fold.labels[train], kind="stable")], most)

    def pool(self, answers: Profiles, units: Ints | None) -> tuple[Profiles, Ints]:
        return pooled_by_unit(answers, units)

    def trivial_answers(self, fold: Fold, rows: Ints) -> Profiles:
        counts = np.bincount(fold.labels[rows], minlength=fold.n_classes)
        return Profiles.of(np.tile(counts / counts.sum(), (1, len(fold.outer.test), 1)))

    def scores(self, samples: Samples, held_out: HeldOut) -> dict[str, Any]:
        rows, answers, n_repeats, folds, fold_sizes = held_out
        truth, units = samples.labels[rows], samples.independent_units(rows)
        scores = summarise(truth, answers.votes[0], units, len(samples.classes), n_repeats)
        trained = [np.isin(range(fold.n_classes), fold.labels[fold.outer.train]) for fold in folds]
        was_trained = np.repeat(trained, fold_sizes, axis=0)
        return scores | probability_scores(truth, answers.proba[0], was_trained)

    def difference(
        self, samples: Samples, first: Evaluation, second: Evaluation, metric: str
    ) -> Difference:
        rows, n_repeats = second.counted, len(second.scores["repeats"])
        truth, units = samples.labels[rows], samples.independent_units(rows)
        votes = first.votes, second.votes
        return paired_difference(truth, *votes, units, HIT_RATES[metric], n_repeats)

    def held_out_rows(self, model: Bundle, samples: Samples, tested: Evaluation) -> OutputRows:
        truth = np.array(model.classes, object)[samples.labels[tested.rows]]
        columns = {"truth": truth, **_decisions(model.classes, tested.predicted, tested.proba)}
        return OutputRows(tested.rows, np.arange(len(truth)), columns)

    def predicted_rows(
        self, model: Bundle, datasets: dict[str, Dataset], answers: Profiles
    ) -> OutputRows:
        rows = np.arange(answers.votes.shape[1])
        used = ["+".join(name for name in datasets if datasets[name].present[r]) for r in rows]
        columns = _decisions(model.classes, answers.votes[0], answers.proba[0])
        return OutputRows(rows, rows, columns | {"modalities_used": used})

    def summary(
        self,
        model: Bundle,
        scores: dict[str, Any],
        weights: dict[str, float] | None,
        gaps: dict[str, float],
    ) -> dict[str, Any]:
        return {
            "classes": model.classes,
            "confusion": scores["confusion"].tolist(),
            "by_class": by_class(model.classes, scores),
        }


def encode_samples(
    labels: list[str],
    groups: list[str] | None,
    parts: list[str] | None,
    memberships: list[list[float]] | None = None,
) -> Samples:
    """Number the classes and the groups, in the order of their names."""
    classes, label_codes = np.unique(labels, return_inverse=True)
    shares = None if memberships is None else np.array(memberships)
    if groups is None:
        return Samples(classes.tolist(), label_codes, [], None, parts, shares)
    names, group_codes = np.unique(groups, return_inverse=True)
    return Samples(classes.tolist(), label_codes, names.tolist(), group_codes, parts, shares)


def by_class(classes: list[str], scores: dict[str, Any]) -> dict[str, dict[str, float | None]]:
    """Return each class's precision, recall and AUC, by its name."""
    rows = zip(classes, scores["precision"], scores["recall"], scores["auc_by_class"], strict=True)
    return {name: {"precision": p, "recall": r, "auc": auc} for name, p, r, auc in rows}


def _decisions(classes: list[str], predicted: Ints, proba: Floats) -> dict[str, Any]:
    """Return `predicted` and the `p_CLASS` columns. They are empty where there is no decision."""
    return {
        "predicted": np.array([*classes, ""], dtype=object)[predicted],
        **{f"p_{name}": column for name, column in zip(classes, proba.T, strict=True)},
    }
