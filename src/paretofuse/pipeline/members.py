"""Fitting a member on a fold, and on each of that fold's inner splits."""

from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from paretofuse.engine.graph import Call, Graph, Phase, Ref, delayed, value_of
from paretofuse.learners.catalog import LEARNERS, EnsembleSettings
from paretofuse.model.inference import as_framed, block_widths, examples, member_profiles
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.member_inputs import (
    MemberSpec,
    chosen_columns,
    plan_reductions,
    training_rows,
)
from paretofuse.pipeline.searches import MemberInputs, plan_member_searches
from paretofuse.values import (
    FitResult,
    Fitted,
    Framing,
    Front,
    Ints,
    Member,
    Profiles,
    Reducer,
    Split,
)


class _Arguments(MemberInputs):
    """The arguments of both `fit_member` and `out_of_fold_profiles`."""

    learner: str
    arguments: dict[str, Any]
    framing: dict[str, Any] | None
    selection: Front | None
    design: Front | None
    min_score: float


def fit_member(**inputs: Unpack[_Arguments]) -> FitResult:
    """Fit a member on the fold's training rows, and predict the test rows."""
    return _Trainer(inputs).fit(inputs["fold"].outer, [each.outer for each in inputs["reductions"]])


def out_of_fold_profiles(**inputs: Unpack[_Arguments]) -> Profiles:
    """Return what a member says about each training group when it is refitted without that group.

    If the splits have `fuser_train` rows, what it says about those follows, split by split.
    """
    trainer, fold, reductions = _Trainer(inputs), inputs["fold"], inputs["reductions"]
    results = [
        trainer.fit(split, [each.inner[number] for each in reductions], number)
        for number, split in enumerate(fold.inner)
    ]
    fuser_sets = [each.fuser_train for each in results if each.fuser_train]
    return Profiles.join([*(each.test for each in results), *fuser_sets], axis=1)


class _Trainer:
    """Fits one member on any split of a fold, and predicts that split's test rows."""

    def __init__(self, inputs: _Arguments) -> None:
        self._fold, self._selection = inputs["fold"], inputs["selection"]
        self._learner, self._arguments = inputs["learner"], dict(inputs["arguments"])
        self._framing = Framing(**inputs["framing"]) if inputs["framing"] else None
        self._datasets = as_framed(inputs["datasets"], self._framing)
        if design := inputs["design"]:
            bar = min(inputs["min_score"], design.best.score)  # the best network always stays
            self._arguments["designs"] = design.solutions[design.scores >= bar].tolist()

    def fit(self, split: Split, reducers: list[Reducer], inner: int | None = None) -> FitResult:
        fold, columns, framing = self._fold, chosen_columns(self._selection, inner), self._framing
        train, arguments = training_rows(fold, split, self._datasets), dict(self._arguments)
        if LEARNERS[self._learner].takes_blocks:
            arguments["blocks"] = block_widths(reducers, columns, framing)
        if LEARNERS[self._learner].takes_layers and len(reducers) == 1:
            whole = columns is None and not framing and not reducers[0].reduces
            arguments["layers"] = self._datasets[0].n_layers if whole else 1
        x, counts = examples(self._datasets, reducers, columns, framing, train)
        rows = np.repeat(train, counts)  # a window inherits its sample's label and group
        learner = LEARNERS.build(self._learner, arguments)
        learner.fit(x, fold.labels[rows], **self._fuzzy_labels(rows))
        fitted = Fitted.of(self._learner, arguments, learner)
        member = Member(reducers, columns, fitted, len(learner.profiles(x[:1]).proba), framing)

        def answers(asked: Ints) -> Profiles:
            return member_profiles(member, self._datasets, asked, fold.n_classes)

        fuser_train = None if split.fuser_train is None else answers(split.fuser_train)
        return FitResult(member, answers(split.test), fuser_train)

    def _fuzzy_labels(self, rows: Ints) -> dict[str, Any]:
        """Return the extra arguments of `fit` for a learner that takes soft labels."""
        fold = self._fold
        if not LEARNERS[self._learner].fuzzy:
            return {}
        samples = rows if self._framing else None  # at least a sample's windows stay together
        extra = {"groups": samples if fold.groups is None else fold.groups[rows]}
        if fold.memberships is None:
            return extra
        return extra | {"memberships": fold.memberships[np.ix_(rows, np.unique(fold.labels[rows]))]}


class PlannedMember(NamedTuple):
    """References to one member's stages in one fold."""

    name: str
    fold: str
    modalities: list[str]
    fitted: Ref[FitResult]
    searches: dict[str, Ref[Front]]  # "selection" and "design", if it has them
    refits: Call[Profiles]
    refit_seconds: float

    def cross_fitted(self, graph: Graph) -> Ref[Profiles]:
        """Return its out-of-fold profiles, which join the graph only if something needs them."""
        step = f"Cross-fit {self.name}"
        return graph.add(self.refits, step, Phase.FIT, self.fold, seconds=self.refit_seconds)


def plan_member(graph: Graph, spec: MemberSpec, fold: PlannedFold) -> PlannedMember:
    """Plan one member in one fold: reduce its inputs, run its searches, and fit it."""
    if spec.seed is not None and fold.repeat:
        spec = replace(spec, seed=fold.seed(spec.seed))
    member, reductions = spec.member, plan_reductions(graph, spec, fold)
    inputs = MemberInputs(
        fold=value_of(fold.ref), datasets=value_of(spec.datasets), reductions=value_of(reductions)
    )
    searches = plan_member_searches(graph, spec, fold, inputs)
    seed = {"random_state": spec.seed} if member.seeded else {}
    arguments = _Arguments(
        **inputs,
        learner=member.learner,
        arguments=member.arguments() | seed | ({"stepwise": True} if spec.stepwise else {}),
        framing=member.framing(),
        selection=value_of(searches.get("selection")),
        design=value_of(searches.get("design")),
        min_score=member.min_score if isinstance(member, EnsembleSettings) else 0,
    )
    fit = delayed(fit_member, uses=member)(**arguments)
    refits = delayed(out_of_fold_profiles, uses=member)(**arguments)
    seconds = member.seconds(spec.n_samples, spec.width)
    fitted = graph.add(fit, f"Train {spec.name}", Phase.FIT, fold.name, seconds=seconds)
    return PlannedMember(
        spec.name, fold.name, member.inputs, fitted, searches, refits, seconds * spec.n_refits
    )
