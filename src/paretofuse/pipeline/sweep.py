"""Planning a sweep: its cells in one graph, then the choice among them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from paretofuse.engine.graph import Key, Ref, Stage
from paretofuse.errors import InputError, Problems
from paretofuse.experiment.loading import Document, validate, with_key
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.space import Values, read_space
from paretofuse.inputs.resolved import ResolvedExperiment
from paretofuse.pipeline.choice import plan_cell_score, plan_choice
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.plan import Plan, Planner
from paretofuse.values import Evaluation

MOST_STAGES = 1_000_000


@dataclass(frozen=True, slots=True)
class Cell:
    values: Values
    layout: Layout
    key: Ref[dict[str, Any]]  # of its scores
    study: int | None = None  # in an adaptive sweep, the place of the one fold that it is tried on


@dataclass(frozen=True)
class Contest:
    """Cells with the same samples, labels and folds. Only those can be compared."""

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
    def targets(self) -> list[Key]:
        return [cell.key for cell in self.cells]

    @property
    def metric(self) -> str:
        return self.experiment.evaluation.metric

    @property
    def notices(self) -> list[str]:
        """Those of each swept value, with the other keys at their first."""
        found = (self._resolved(each).notices for each in self.space.probes())
        return list(dict.fromkeys(chain.from_iterable(found)))

    def experiment_of(self, values: Values, **changes: Any) -> Experiment:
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
        sizes = list(self._batch_sizes())
        for number, size in enumerate(sizes, start=1):
            asked = [self._plan(study.ask(size), place) for place, study in enumerate(studies)]
            new = [cell for batch in asked for cell in batch]
            scores = iter(scores_of(new, f"Batch {number} of {len(sizes)}"))
            for study in studies:
                study.tell(
                    [each and each["inner"][self.metric][0] for each in islice(scores, size)]
                )
            cells += new
        return list({(cell.study, repr(cell.values)): cell for cell in cells}.values())

    def adaptive_seconds(self, pending: list[Stage]) -> float:
        """A rough time for one core, from what the sample cells share and what each adds."""
        seconds = {stage.key: stage.seconds for stage in pending if stage.needs}
        needs = [{s.key for s in self.graph.behind([cell.key])} for cell in self.cells]
        shared = sum(seconds.get(key, 0) for key in set.intersection(*needs))
        own = (sum(seconds.values()) - shared) / len(self.cells)
        extraction = sum(stage.seconds for stage in pending if not stage.needs)
        study = shared + own * (self.space.settings.trials or 0)
        return extraction + study * len(self.cells[0].layout.folds)

    def contests(self, scored: list[Cell]) -> list[Contest]:
        """The first is that of the first cell, and gives the headline and the model."""
        alike = defaultdict(list)
        for cell in scored:
            alike[cell.layout.evaluation_digest].append(cell)
        contests = []
        for cells in alike.values():
            studies = [cell.study or 0 for cell in cells] if self.is_adaptive else None
            choice = plan_choice(
                cells[0].layout, [cell.key for cell in cells], self.metric, studies
            )
            contests.append(Contest(cells, choice))
        return contests

    def plan_winner(self, contest: Contest, choice: dict[str, Any]) -> Plan:
        """The run that takes, in each outer fold, the cell that its inner folds chose."""
        used = sorted({name for cell in contest.cells for name in cell.layout.datasets})
        return self._planner.plan(
            self._resolved(contest.cells[choice["winner"]].values, name=self.experiment.name),
            by_fold=self._chosen(contest, choice),
            # The first cell's, for a winner's settings have seen the test speakers of some fold.
            reference=self._resolved(
                contest.cells[0].values, use=used, members={}, learners={}, fusion={}
            ),
        )

    def plan_score(self, contest: Contest, choice: dict[str, Any]) -> Ref[Evaluation]:
        return self._planner.score(self._chosen(contest, choice))

    def _chosen(self, contest: Contest, choice: dict[str, Any]) -> list[ResolvedExperiment]:
        places = choice["chosen"][: len(contest.cells[0].layout.tested)]
        return [self._resolved(contest.cells[place].values) for place in places]

    def _resolved(self, values: Values, **changes: Any) -> ResolvedExperiment:
        return self._resolve(self.experiment_of(values, **changes))

    def _batch_sizes(self) -> Iterator[int]:
        trials, batch = self.space.settings.trials or 0, self.space.settings.batch
        return (min(batch, trials - done) for done in range(0, trials, batch))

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
            if len(self.graph.stages) > MOST_STAGES:
                raise InputError(
                    f"{self._source}: its first {len(planned):,} cells have over {MOST_STAGES:,} "
                    "stages, which is the limit. Sample fewer with `trials`, or use fewer folds."
                )
        problems.raise_any()
        return planned

    def _plan_cell(self, values: Values, study: int | None) -> Cell:
        resolved = self._resolved(values)
        layout = self._planner.layout(resolved)
        folds = layout.tested if study is None else [layout.folds[study]]
        return Cell(
            values, layout, plan_cell_score(self._planner.ensembles(resolved, folds)), study
        )
