"""Checking before a run that every fold leaves its stages enough to train on.

The stages refuse the same, but only once the work has begun, and they cannot name the samples.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from paretofuse.audit.findings import holdout_units
from paretofuse.engine.graph import Key, Stage
from paretofuse.errors import InputError, format_list
from paretofuse.inputs.corpus import MIN_GROUPS, Corpus
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.member_inputs import fit_reduction
from paretofuse.pipeline.members import fit_member
from paretofuse.values import Bools, Fold, Ints, Split


class Requirement(NamedTuple):
    """What a stage asks of a fold's training sets, among the samples that have its datasets."""

    fold: Key
    datasets: tuple[Key, ...]
    shortest: int  # a sequence with fewer steps does not count
    two_classes: bool  # or else only two samples
    of_inner_splits: bool
    is_search: bool = False  # which also needs samples to score its candidates on


def _need_of(stage: Stage) -> Requirement | None:
    call = stage.fitness or stage.call
    inputs, function = call.inputs, call.function.partition(":")[2]
    if function == fit_reduction.__name__:
        return Requirement(inputs["fold"], (inputs["dataset"],), 1, False, True)
    if {"fold", "datasets", "reductions"} <= inputs.keys():
        shortest = (call.settings.get("framing") or {}).get("shortest", 1)
        datasets, inner = tuple(inputs["datasets"]), function != fit_member.__name__
        return Requirement(inputs["fold"], datasets, shortest, True, inner, bool(stage.fitness))
    return None


class TrainingSets:
    """Checks the training sets of one layout. `lengths` has each modality's steps by sample."""

    def __init__(self, layout: Layout, lengths: Mapping[str, list[int]]) -> None:
        self._graph, self._layout, self._corpus = layout.graph, layout, layout.corpus
        self._names: dict[Key, str] = {key: name for name, key in layout.inputs.items()}
        self._lengths = {key: np.array(lengths[name]) for key, name in self._names.items()}
        self._labels = np.unique(self._corpus.labels, return_inverse=True)[1]
        self._values: dict[Key, Any] = {}
        self._problems: dict[Requirement, str | None] = {}
        self._safe: dict[object, bool] = {}

    def problem_of(self, stage: Stage) -> str | None:
        """Say why a stage would have too little to train on, or return None."""
        if (need := _need_of(stage)) and need not in self._problems:
            self._problems[need] = self._problem(need)
        return self._problems[need] if need else None

    def _problem(self, need: Requirement) -> str | None:
        usable = np.all([self._lengths[key] >= need.shortest for key in need.datasets], axis=0)
        if (known := (need.datasets, need.shortest)) not in self._safe:
            self._safe[known] = self._is_safe_in_any_fold(usable)
        if self._safe[known]:
            return None
        try:
            fold: Fold = self._computed(need.fold)
        except InputError:
            return (
                f"{len(self._layout.outer)} outer folds of {self._corpus.n_groups} groups leave "
                "one group to train on, and choices need two. Raise evaluation.outer_folds."
            )
        for split in [fold.outer, *fold.inner] if need.of_inner_splits else [fold.outer]:
            rows = split.among(usable).train
            if len(np.unique(self._labels[rows]) if need.two_classes else rows) < 2:
                return self._explained(need, fold, split, rows)
        if need.is_search and not usable[fold.held_out].any():
            names = " and ".join(self._names[key] for key in need.datasets)
            return f"{self._corpus.manifest.url}: no dev sample has {names}. Add some that do."
        return None

    def _is_safe_in_any_fold(self, usable: Bools) -> bool:
        """Say whether any one group is enough to train on, so no fold need be computed."""
        corpus = self._corpus
        n_folds = sum(not fold.repeat for fold in self._layout.outer)
        if corpus.units is None or (n_folds < MIN_GROUPS and not corpus.parts):
            return False
        pairs = {(corpus.units[row], corpus.labels[row]) for row in np.flatnonzero(usable)}
        n_classes = Counter(unit for unit, _ in pairs)
        return all(n_classes[unit] > 1 for unit in corpus.units)

    def _computed(self, key: Key) -> Any:
        if key not in self._values:
            self._values[key] = self._graph.stages[key].call.evaluate(self._computed)
        return self._values[key]

    def _explained(self, need: Requirement, fold: Fold, split: Split, rows: Ints) -> str:
        corpus = self._corpus
        held = [f"{self._whose(fold.outer.test)} held out for testing"] * bool(len(fold.outer.test))
        if split is not fold.outer:
            held.append(f"{self._whose(split.test)} held out for tuning")
        if not len(rows):
            left = "no sample"
        elif len(rows) == 1:
            left = f"a single sample ({corpus.manifest.ids[rows[0]]})"
        else:
            left = f"only the class {corpus.labels[rows[0]]}"
        if len(np.unique(self._labels[split.train])) > 1 and len(rows) < len(split.train):
            names = " and ".join(self._names[key] for key in need.datasets)
            left += f" with {names}" + f" of at least {need.shortest} steps" * (need.shortest > 1)
            advice = "Add samples that have it, or leave a sparse modality out of `use`."
        else:
            advice = _cause(corpus, split.train)
        situation = f"with {' and '.join(held)}, " * bool(held)
        return f"{corpus.manifest.url}: {situation}training is left with {left}. {advice}"

    def _whose(self, rows: Ints) -> str:
        what, units = _kept_whole(self._corpus)
        return f"{what} {format_list(sorted({units[row] for row in rows}))}"


def _kept_whole(corpus: Corpus) -> tuple[str, list[str]]:
    return holdout_units(corpus) if corpus.units else ("sample", corpus.manifest.ids)


def _cause(corpus: Corpus, train: Ints) -> str:
    what, units = _kept_whole(corpus)
    if len(train) == 1 and corpus.units:
        return (
            f"That is the only sample of {what} {units[train[0]]}. If that name is a slip, correct "
            "it. Otherwise add samples."
        )
    lost = set(corpus.labels) - {corpus.labels[row] for row in train}
    label = max(sorted(lost) or corpus.labels, key=Counter(corpus.labels).__getitem__)
    having = sorted({unit for unit, own in zip(units, corpus.labels, strict=True) if own == label})
    return (
        f"The class {label} is only in {what} {format_list(having)}. Add others that have it, so "
        "that testing, tuning and training each get some."
    )
