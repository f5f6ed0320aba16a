"""Planning a search as a stage, and the searches that come before a member is fitted.

A search's stage builds a `SearchProblem` and solves it. If its candidates are costly to score, it
takes a `fan_out` and names a second call that builds the fitness function on the workers. The
engine then spreads each generation over the workers, and keeps a checkpoint.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ParamSpec, TypedDict, Unpack

import numpy as np

from paretofuse.engine.code import identify
from paretofuse.engine.graph import Call, Graph, Phase, Ref, delayed, supplied, value_of
from paretofuse.evolution.catalog import ALGORITHMS, Evolution, SearchSettings
from paretofuse.fusion.catalog import RuleSettings
from paretofuse.learners.catalog import EnsembleSettings
from paretofuse.model.inference import learner_input
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.member_inputs import (
    MemberSpec,
    chosen_columns,
    inner_holdouts,
    training_rows,
)
from paretofuse.search.feature_selection import FeatureSelection
from paretofuse.search.network_design import NetworkDesign, design_fitness
from paretofuse.search.problem import FanOut, Fitness, solve
from paretofuse.values import Dataset, Fold, Front, Reducer, Reduction, Split

P = ParamSpec("P")


def plan_search(
    graph: Graph,
    function: Callable[P, Front],
    step: str,
    fold: PlannedFold,
    algorithm: SearchSettings | None,
    seconds: float,
    *,
    fitness: Call[Fitness] | None = None,
    rule: RuleSettings | None = None,
) -> Callable[P, Ref[Front]]:
    """Return a stand-in for a function that solves a problem. Calling it adds the search's stage.

    Parameters
    ----------
    step, fold, seconds : as for `Graph.add`.
    algorithm : the one that the function runs, or None if it tries every solution.
    fitness : builds what scores a batch of candidates. The function then takes
        `fan_out=supplied()` and the keys of an `Evolution`.
    rule : the fusion rule that scores the candidates, which makes the search a part of fusing.
    """
    code = algorithm and identify((algorithm.implementation,), algorithm.libraries)
    record = delayed(function, uses=rule or algorithm, identity=[code, fitness and fitness.key])

    def add(*args: P.args, **kwargs: P.kwargs) -> Ref[Front]:
        call, phase = record(*args, **kwargs), Phase.FUSE if rule else Phase.SEARCH
        return graph.add(call, step, phase, fold.name, seconds=seconds, fitness=fitness)

    return add


class MemberInputs(TypedDict):
    """A member's data in one fold: each of its modalities, with that modality's reduction."""

    fold: Fold
    datasets: list[Dataset]
    reductions: list[Reduction]


class _Wrapper(TypedDict, total=False):
    """The settings that only some wrappers have, and that stay out of the others' keys."""

    hidden: int
    epochs: int
    rate: float
    params: dict[str, Any]


def select_features(
    fan_out: FanOut, fold: Fold, reductions: list[Reduction], **evolution: Unpack[Evolution]
) -> Front:
    """Search for the features on which a wrapper scores best."""
    n_rows = sum(len(split.train) for split in fold.inner)
    n_features = sum(reduction.outer.width for reduction in reductions)
    races = ALGORITHMS[evolution["algorithm"]].races
    return solve(FeatureSelection(fan_out, n_features, n_rows, races), evolution)


def build_subset_fitness(
    learner: str, arguments: _Wrapper, metric: str, seed: int, **inputs: Unpack[MemberInputs]
) -> Fitness:
    """Build the function that scores feature subsets by cross-validating a classifier."""
    from paretofuse.search.wrappers import subset_fitness  # planning must not import scikit-learn

    return subset_fitness(inner_holdouts(**inputs), learner, metric, seed, **arguments)


def distil_features(
    fold: Fold,
    datasets: list[Dataset],
    reductions: list[Reduction],
    max_share: float,
    **evolution: Unpack[Evolution],
) -> Front:
    """Search for the features that best imitate a model of all of them.

    Each inner split has a search of its own, so that the fuser learns from groups that none saw.
    """
    from paretofuse.search.distillation import Distillation  # it imports scikit-learn too

    def search(split: Split, reducers: list[Reducer]) -> Front:
        rows = training_rows(fold, split, datasets)
        x = learner_input(datasets, reducers, None, rows)
        return solve(Distillation(x, fold.labels[rows], max_share), evolution)

    inner = [
        search(split, [each.inner[number] for each in reductions]).chosen
        for number, split in enumerate(fold.inner)
    ]
    front = search(fold.outer, [each.outer for each in reductions])
    return replace(front, inner_choices=np.array(inner))


def design_networks(
    fan_out: FanOut, hidden: Sequence[int], epochs: Sequence[int], **evolution: Unpack[Evolution]
) -> Front:
    """Search for the best network of each width."""
    return solve(NetworkDesign(fan_out, hidden, epochs), evolution)


def build_design_fitness(
    selection: Front | None,
    epochs: int,
    rate: float,
    metric: str,
    seed: int,
    **inputs: Unpack[MemberInputs],
) -> Fitness:
    """Build the function that scores network designs on the fold's inner splits."""
    splits = inner_holdouts(**inputs, columns=chosen_columns(selection))
    return design_fitness(splits, epochs, rate, metric, seed)


def plan_member_searches(
    graph: Graph, spec: MemberSpec, fold: PlannedFold, inputs: MemberInputs
) -> dict[str, Ref[Front]]:
    """Plan the searches of one member, by kind. The report shows each front that this returns."""
    search, metric, seed, member = spec.search, spec.metric, spec.seed, spec.member
    if search is None or metric is None or seed is None:
        return {}
    evolution, n_candidates = search.evolution(seed), search.population * search.generations
    fronts, step = {}, f"Select features for {spec.name}"

    if member.select == "distil":  # its fitness is cheap, so one worker runs the whole search
        kept = min(search.max_share * spec.width, spec.n_samples)
        seconds = (1 + spec.inner_folds) * n_candidates * (2e-4 + 1e-8 * kept**2)
        add = plan_search(graph, distil_features, step, fold, search, seconds)
        fronts["selection"] = add(**inputs, max_share=search.max_share, **evolution)
    elif member.select:
        wrapper = _Wrapper(params=search.params) if search.params else _Wrapper()
        if search.learner == "mlp":
            wrapper |= {"hidden": search.hidden, "epochs": search.epochs, "rate": search.rate}
        fitness = delayed(build_subset_fitness)(
            **inputs, learner=search.learner, arguments=wrapper, metric=metric, seed=seed
        )
        seconds = 1e-7 * (n_candidates * spec.n_samples * spec.n_refits) * (spec.width / 3 + 25)
        select = plan_search(graph, select_features, step, fold, search, seconds, fitness=fitness)
        fronts["selection"] = select(
            fan_out=supplied(), fold=inputs["fold"], reductions=inputs["reductions"], **evolution
        )

    if isinstance(member, EnsembleSettings):
        hidden, epochs, step = member.hidden, member.epochs, f"Design networks for {spec.name}"
        fitness = delayed(build_design_fitness)(
            **inputs,
            selection=value_of(fronts.get("selection")),
            epochs=epochs[1],
            rate=member.rate,
            metric=metric,
            seed=seed,
        )
        seconds = 2e-7 * (hidden[1] - hidden[0] + 1) * epochs[1] * spec.n_samples * spec.n_refits
        design = plan_search(graph, design_networks, step, fold, search, seconds, fitness=fitness)
        fronts["design"] = design(fan_out=supplied(), hidden=hidden, epochs=epochs, **evolution)
    return fronts
