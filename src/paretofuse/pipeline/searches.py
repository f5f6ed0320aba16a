"""The searches that come before a member is fitted: for its features, and for its networks.

A search has two halves. One proposes candidates and is told their scores. The other builds the
fitness function, on the workers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from paretofuse.engine.graph import Graph, Phase, Ref, delayed, supplied, value_of
from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.learners.catalog import EnsembleSettings
from paretofuse.model.framing import learner_input
from paretofuse.pipeline.member_spec import MemberData, MemberSpec
from paretofuse.pipeline.splits import chosen_columns, inner_holdouts, training_rows
from paretofuse.values import Dataset, Floats, Fold, Front, Ints, Reducer, Reduction, Split

if TYPE_CHECKING:
    from paretofuse.search.problems import FanOut
    from paretofuse.search.racing import Entries


def select(fan_out: "FanOut", fold: Fold, reductions: list[Reduction], **search: Any) -> Front:
    from paretofuse.search.problems import select_features
    from paretofuse.search.racing import Race

    algorithm, arguments = search.pop("algorithm"), search.pop("arguments")
    return select_features(
        ALGORITHMS.build(algorithm, arguments),
        Race(fan_out, sum(len(split.train) for split in fold.inner), ALGORITHMS[algorithm].races),
        n_features=sum(reduction.outer.width for reduction in reductions),
        **search,
    )


def of_subsets(
    fold: Fold, datasets: list[Dataset], reductions: list[Reduction], **settings: Any
) -> Callable[["Entries"], Floats]:
    from paretofuse.search.fitness import subset_fitness

    return subset_fitness(inner_holdouts(fold, datasets, reductions, None), **settings)


def plan_selection(graph: Graph, spec: MemberSpec, data: MemberData) -> Ref[Front]:
    search = spec.search
    assert search
    wrapper: dict[str, Any] = {"learner": search.learner}
    if search.learner == "mlp":
        wrapper |= {"hidden": search.hidden, "epochs": search.epochs, "rate": search.rate}
    if search.params:
        wrapper["params"] = search.params
    fold, reductions = value_of(data.fold.ref), value_of(data.reductions)
    fitness = delayed(of_subsets)(
        fold=fold,
        datasets=value_of(spec.datasets),
        reductions=reductions,
        metric=spec.metric,
        seed=spec.seed,
        **wrapper,
    )
    rows = search.population * search.generations * spec.n_samples * spec.n_refits
    return graph.add(
        delayed(select, uses=search, identity=fitness.key)(
            fan_out=supplied(), fold=fold, reductions=reductions, seed=spec.seed, **search.budget()
        ),
        f"Select features for {spec.name}",
        Phase.SEARCH,
        data.fold.name,
        seconds=1e-7 * rows * (spec.width / 3 + 25),
        fitness=fitness,
    )


def distil_features(
    fold: Fold,
    datasets: list[Dataset],
    reductions: list[Reduction],
    algorithm: str,
    arguments: dict[str, Any],
    **budget: Any,
) -> Front:
    """Each inner split has a search of its own, so the fuser learns from groups that none saw."""
    from paretofuse.search.distillation import distil

    def search(split: Split, reducers: list[Reducer]) -> Front:
        rows = training_rows(fold, split, datasets)
        x = learner_input(datasets, reducers, None, rows)
        return distil(x, fold.labels[rows], ALGORITHMS.build(algorithm, arguments), **budget)

    inner = [
        search(split, [each.inner[number] for each in reductions]).solutions[-1]
        for number, split in enumerate(fold.inner)
    ]
    front = search(fold.outer, [each.outer for each in reductions])
    return replace(front, rehearsed=np.array(inner))


def plan_distillation(graph: Graph, spec: MemberSpec, data: MemberData) -> Ref[Front]:
    """Its fitness is cheap, so one worker runs the whole of it."""
    search = spec.search
    assert search
    kept = min(search.max_share * spec.width, spec.n_samples)
    n_fits = (1 + spec.inner_folds) * search.population * search.generations
    return graph.add(
        delayed(distil_features, uses=search)(
            fold=value_of(data.fold.ref),
            datasets=value_of(spec.datasets),
            reductions=value_of(data.reductions),
            max_share=search.max_share,
            seed=spec.seed,
            **search.budget(),
        ),
        f"Select features for {spec.name}",
        Phase.SEARCH,
        data.fold.name,
        seconds=n_fits * (2e-4 + 1e-8 * kept**2),
    )


def design(fan_out: "FanOut", algorithm: str, arguments: dict[str, Any], **settings: Any) -> Front:
    from paretofuse.search.problems import design_networks

    return design_networks(ALGORITHMS.build(algorithm, arguments), fan_out, **settings)


def of_designs(
    fold: Fold,
    datasets: list[Dataset],
    reductions: list[Reduction],
    selection: Front | None,
    **settings: Any,
) -> Callable[[Ints], Floats]:
    from paretofuse.search.fitness import design_fitness

    splits = inner_holdouts(fold, datasets, reductions, chosen_columns(selection))
    return design_fitness(splits, **settings)


def plan_design(
    graph: Graph, spec: MemberSpec, data: MemberData, selection: Ref[Front] | None
) -> Ref[Front]:
    search, member = spec.search, spec.member
    assert search
    assert isinstance(member, EnsembleSettings)
    fitness = delayed(of_designs)(
        fold=value_of(data.fold.ref),
        datasets=value_of(spec.datasets),
        reductions=value_of(data.reductions),
        selection=value_of(selection),
        epochs=member.epochs[1],
        rate=member.rate,
        metric=spec.metric,
        seed=spec.seed,
    )
    n_widths = member.hidden[1] - member.hidden[0] + 1
    return graph.add(
        delayed(design, uses=search, identity=fitness.key)(
            fan_out=supplied(),
            hidden=member.hidden,
            epochs=member.epochs,
            seed=spec.seed,
            **search.budget(),
        ),
        f"Design networks for {spec.name}",
        Phase.SEARCH,
        data.fold.name,
        seconds=2e-7 * n_widths * member.epochs[1] * spec.n_samples * spec.n_refits,
        fitness=fitness,
    )
