"""A sweep's stages: scoring a cell, and choosing among cells by their inner scores alone."""

from typing import Any

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.pipeline.ensembles import PlannedEnsemble
from paretofuse.pipeline.fusion import Scheme, SchemeSettings, fuse
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.member_selection import CrossFitScorer
from paretofuse.targets.catalog import TARGETS
from paretofuse.targets.metrics import METRICS
from paretofuse.values import FitResult, Fold, Front, Profiles, Samples


def score_cell(
    samples: Samples,
    folds: list[Fold],
    members: list[list[FitResult]],
    out_of_fold: list[list[Profiles]],
    selections: list[Front | None],
    schemes: list[SchemeSettings],
    unit: str,
) -> dict[str, Any]:
    """A cell's inner scores in each fold, and its outer scores pooled over them."""
    target = TARGETS[samples.target]
    inner: dict[str, list[float]] = {metric.name: [] for metric in target.metrics}
    truth: list[int] = []
    predicted: list[int] = []
    for fold, ensemble, profiles, selection, scheme in zip(
        folds, members, out_of_fold, selections, schemes, strict=True
    ):
        scorer = CrossFitScorer(fold, profiles, unit, Scheme(**scheme))
        kept = selection.inner_choices if selection else None
        votes = scorer.votes(np.ones(len(ensemble), bool) if kept is None else kept)
        for metric, scores in inner.items():
            scores.append(float(METRICS[metric].score(scorer.truth, votes)))
        fused = fuse(fold, ensemble, profiles, scheme, selection).test
        pooled, counted = target.pool(fused, fold.units(fold.outer.test, unit))
        truth.extend(samples.labels[fold.outer.test[counted]])
        predicted.extend(pooled.votes[0, counted])
    outer = {
        metric.name: metric.score(np.array(truth), np.array(predicted)) if truth else np.nan
        for metric in target.metrics
    }
    return {"inner": inner, "outer": outer}


def choose(
    cells: list[dict[str, Any]], metric: str, studies: list[int] | None, n_folds: int
) -> dict[str, Any]:
    """The best cell of each fold, and the `winner` for the final model. Ties go to the first.

    Either every cell was tried on every outer fold, and the winner has the best mean; or each
    was tried on the fold that `studies` gives, and the last of these is the final model's.
    """
    inner = np.full((len(cells), n_folds), -np.inf)
    for place, cell in enumerate(cells):
        inner[place, slice(None) if studies is None else [studies[place]]] = cell["inner"][metric]
    if np.isinf(inner.max(axis=0)).any():
        raise InputError("Every trial of one fold failed. The Prefect UI shows why.")
    names = list(cells[0]["inner"])
    return {
        "chosen": inner.argmax(axis=0).tolist(),
        "winner": (inner.mean(axis=1).round(12) if studies is None else inner[:, -1]).argmax(),
        "scores": {
            **{f"inner_{m}": np.mean([c["inner"][m] for c in cells], 1).round(12) for m in names},
            **{m: np.array([cell["outer"][m] for cell in cells]) for m in names},
        },
    }


def plan_cell_score(ensembles: list[PlannedEnsemble]) -> Ref[dict[str, Any]]:
    layout, rule = ensembles[0].layout, ensembles[0].rule
    scored = delayed(score_cell, uses=rule)(
        samples=value_of(layout.samples),
        folds=value_of([ensemble.fold.ref for ensemble in ensembles]),
        members=value_of([ensemble.fitted() for ensemble in ensembles]),
        out_of_fold=value_of([ensemble.out_of_fold() for ensemble in ensembles]),
        selections=value_of([ensemble.selection for ensemble in ensembles]),
        schemes=[ensemble.scheme() for ensemble in ensembles],
        unit=layout.unit,
    )
    seconds = 4 * len(ensembles) * rule.seconds(layout.corpus.n_rows)
    return layout.graph.add(scored, "Score cells", Phase.SCORE, seconds=seconds)


def plan_choice(
    layout: Layout, cells: list[Ref[dict[str, Any]]], metric: str, studies: list[int] | None
) -> Ref[dict[str, Any]]:
    n_folds = len(layout.tested if studies is None else layout.folds)
    choice = delayed(choose)(cells=value_of(cells), metric=metric, studies=studies, n_folds=n_folds)
    return layout.graph.add(choice, "Choose a cell", Phase.SCORE)
