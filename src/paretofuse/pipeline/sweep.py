"""Planning a sweep, and choosing among its cells by their inner scores alone.

A cell is the experiment with one value for each swept key. All cells share one graph, so a stage
that they have in common runs once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Unpack

import numpy as np

from paretofuse.engine.graph import Key, Phase, Ref, Stage, delayed, value_of
from paretofuse.errors import InputError, Problems
from paretofuse.experiment.loading import Document, validate, with_key
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.space import Values, read_space
from paretofuse.inputs.resolved import ResolvedExperiment
from paretofuse.pipeline.fusion import CrossFitScorer, Scheme, fuse
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.plan import Plan, Planner
from paretofuse.pipeline.scores import FoldPredictions, fold_predictions
from paretofuse.targets.catalog import TARGETS
from paretofuse.targets.metrics import METRICS
from paretofuse.values import Evaluation, Front

MAX_STAGES = 1_000_000


def score_cell(selections: list[Front | None], **data: Unpack[FoldPredictions]) -> dict[str, Any]:
    """Return a cell's inner scores in each fold, and its outer scores pooled over the folds."""
    samples, unit, target = data["samples"], data["unit"], TARGETS[data["samples"].target]
    inner: dict[str, list[float]] = {metric.name: [] for metric in target.metrics}
    truth: list[int] = []
    predicted: list[int] = []
    for place, (fold, selection) in enumerate(zip(data["folds"], selections, strict=True)):
        profiles, scheme = data["out_of_fold"][place], data["schemes"][place]
        scorer = CrossFitScorer(fold, profiles, unit, Scheme(**scheme))
        kept = selection.inner_choices if selection else None
        votes = scorer.votes(np.ones(len(profiles), bool) if kept is None else kept)
        for metric, scores in inner.items():
            scores.append(float(METRICS[metric].score(scorer.truth, votes)))
        fused = fuse(fold, data["members"][place], profiles, scheme, selection).test
        pooled, counted = target.pool(fused, fold.units(fold.outer.test, unit))
        truth.extend(samples.labels[fold.outer.test[counted]])
        predicted.extend(pooled.votes[0, counted])
    outer = {
        metric.name: metric.score(np.array(truth), np.array(predicted)) if truth else np.nan
        for metric in target.metrics
    }
    return {"inner": inner, "outer": outer}


def choose_cell(
    cells: list[dict[str, Any]], metric: str, studies: list[int] | None, n_folds: int
) -> dict[str, Any]:
    """Choose the best cell of each fold, and the `winner` for the final model.

    Either every cell was tried on every outer fold, and the winner has the best mean; or each was
    tried on the fold that `studies` gives, and the last of these is the final model's. Ties go to
    the first cell.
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


@dataclass(frozen=True, slots=True)
class Cell:
    """One combination of swept values, and the stage that scores it."""

    values: Values
    layout: Layout
    key: Ref[dict[str, Any]]  # of its scores
    study: int | None = None  # in an adaptive sweep, the place of the one fold that it is tried on


@dataclass(frozen=True)
class CellGroup:
    """Cells that can be compared, since they have the same samples, labels and folds."""

    cells: list[Cell]
    choice: Ref[dict[str, Any]]


class Sweep:
    """A sweep's plan. It starts with every cell, or all that is known of an adaptive sweep.

    An adaptive sweep makes up cells as it goes, so it keeps `resolve` to find their files.
    """

    def __init__(
        self, document: Document, source: str, resolve: Callable[[Experiment], ResolvedExperiment]
    ) -> None:
        self._planner, self._source, self._resolve = Planner(), source, resolve
        self.graph = self._planner.graph
        self._document = {key: value for key, value in document.items() if key != "sweep"}
        self.space = space = read_space(document.get("sweep"), source)
        self.is_adaptive = space.settings.strategy == "optuna"
        self._check(chain(space.probes(), space.corners() if self.is_adaptive else ()))
        self.experiment = self.experiment_of(space.first())
        self.name = self.experiment.name
        if self.is_adaptive:
            self.cells = self._plan(space.probes(), study=0)
            if len({cell.layout.evaluation_digest for cell in self.cells}) > 1:
                raise InputError(
                    f"{source}: the sweep changes the samples, labels or outer folds, so its cells "
                    'cannot be ranked. Take those keys out, or use strategy = "grid".'
                )
        else:
            on_grid = space.settings.strategy == "grid"
            self.cells = self._plan(space.grid() if on_grid else space.sample(self.experiment.seed))

    @property
    def layout(self) -> Layout:
        return self.cells[0].layout

    @property
    def output_keys(self) -> list[Key]:
        return [cell.key for cell in self.cells]

    @property
    def metric(self) -> str:
        return self.experiment.evaluation.metric

    @property
    def notices(self) -> list[str]:
        """The notices of each swept value, with the other keys at their first value."""
        found = (self._resolved(each).notices for each in self.space.probes())
        return list(dict.fromkeys(chain.from_iterable(found)))

    def experiment_of(self, values: Values, **changes: Any) -> Experiment:
        """Return the experiment with these swept values, and any top-level keys changed."""
        document = self._document
        # Shorter keys first, so that a swept table does not undo a swept key within it.
        for key in sorted(values, key=len):
            document = with_key(document, key.split("."), values[key])
        return validate(document | changes, self._source)

    def explore(self, scores_of: Callable[[list[Cell], str], list[Any]]) -> list[Cell]:
        """Run an adaptive sweep's studies, and return the cells that they tried.

        `scores_of` computes some cells, given a title, and has None for each that failed.
        """
        from paretofuse.experiment.studies import Study  # Optuna is slow to import

        # A study over all folds' inner scores would have seen every test speaker.
        studies = [Study(self.space, self.experiment.seed) for _ in self.layout.folds]
        cells: list[Cell] = []
        trials, per_batch = self.space.settings.trials or 0, self.space.settings.batch
        sizes = [min(per_batch, trials - done) for done in range(0, trials, per_batch)]
        for number, size in enumerate(sizes, start=1):
            asked = [self._plan(study.ask(size), place) for place, study in enumerate(studies)]
            new = [cell for batch in asked for cell in batch]
            scores = iter(scores_of(new, f"Batch {number} of {len(sizes)}"))
            for study in studies:
                study.tell([s and s["inner"][self.metric][0] for s in islice(scores, size)])
            cells += new
        return list({(cell.study, repr(cell.values)): cell for cell in cells}.values())

    def adaptive_seconds(self, pending: list[Stage]) -> float:
        """Estimate an adaptive sweep's time on one core, from the cells planned so far."""
        seconds = {stage.key: stage.seconds for stage in pending if stage.needs}
        needs = [{s.key for s in self.graph.with_ancestors([cell.key])} for cell in self.cells]
        shared = sum(seconds.get(key, 0) for key in set.intersection(*needs))
        own = (sum(seconds.values()) - shared) / len(self.cells)
        extraction = sum(stage.seconds for stage in pending if not stage.needs)
        study = shared + own * (self.space.settings.trials or 0)
        return extraction + study * len(self.layout.folds)

    def plan_choices(self, scored: list[Cell]) -> list[CellGroup]:
        """Group the cells that can be compared, and plan the choice within each group.

        The first group holds the first cell, and gives the headline score and the model.
        """
        alike = defaultdict(list)
        for cell in scored:
            alike[cell.layout.evaluation_digest].append(cell)
        return [CellGroup(cells, self._plan_choice(cells)) for cells in alike.values()]

    def plan_winner(self, group: CellGroup, choice: dict[str, Any]) -> Plan:
        """Plan the run that takes, in each outer fold, the cell that its inner folds chose."""
        used = sorted({name for cell in group.cells for name in cell.layout.datasets})
        return self._planner.plan(
            self._resolved(group.cells[choice["winner"]].values, name=self.experiment.name),
            by_fold=self._chosen(group, choice),
            # The first cell's, for a winner's settings have seen the test speakers of some fold.
            reference=self._resolved(
                group.cells[0].values, use=used, members={}, learners={}, fusion={}
            ),
        )

    def plan_score(self, group: CellGroup, choice: dict[str, Any]) -> Ref[Evaluation]:
        """Plan only the held-out score of the cells that a group's folds chose."""
        return self._planner.score(self._chosen(group, choice))

    def _chosen(self, group: CellGroup, choice: dict[str, Any]) -> list[ResolvedExperiment]:
        places = choice["chosen"][: len(group.cells[0].layout.outer)]
        return [self._resolved(group.cells[place].values) for place in places]

    def _resolved(self, values: Values, **changes: Any) -> ResolvedExperiment:
        return self._resolve(self.experiment_of(values, **changes))

    def _plan_choice(self, cells: list[Cell]) -> Ref[dict[str, Any]]:
        choice = delayed(choose_cell)(
            cells=value_of([cell.key for cell in cells]),
            metric=self.metric,
            studies=[cell.study or 0 for cell in cells] if self.is_adaptive else None,
            n_folds=len(cells[0].layout.folds if self.is_adaptive else cells[0].layout.outer),
        )
        return self.graph.add(choice, "Choose a cell", Phase.SCORE)

    def _check(self, cells: Iterable[Values]) -> None:
        problems = Problems()
        for values in cells:
            with problems.gathered():
                self.experiment_of(values)
        problems.raise_any()

    def _plan(self, cells: Iterable[Values], study: int | None = None) -> list[Cell]:
        planned, problems = [], Problems()
        for values in cells:
            with problems.gathered():
                planned.append(self._plan_cell(values, study))
            if len(self.graph.stages) > MAX_STAGES:
                raise InputError(
                    f"{self._source}: its first {len(planned):,} cells have over {MAX_STAGES:,} "
                    "stages, which is the limit. Sample fewer with `trials`, or use fewer folds."
                )
        problems.raise_any()
        return planned

    def _plan_cell(self, values: Values, study: int | None) -> Cell:
        resolved = self._resolved(values)
        layout = self._planner.layout(resolved)
        folds = layout.outer if study is None else [layout.folds[study]]
        ensembles = self._planner.ensembles(resolved, folds)
        scored = delayed(score_cell, uses=ensembles[0].rule)(
            selections=value_of([ensemble.selection for ensemble in ensembles]),
            **fold_predictions(ensembles, [ensemble.out_of_fold() for ensemble in ensembles]),
        )
        seconds = 4 * len(ensembles) * ensembles[0].rule.seconds(layout.corpus.n_rows)
        key = self.graph.add(scored, "Score cells", Phase.SCORE, seconds=seconds)
        return Cell(values, layout, key, study)
