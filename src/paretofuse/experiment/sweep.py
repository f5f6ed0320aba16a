"""Planning a sweep: its cells in one graph, then the choice among them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from paretofuse.errors import InputError, Problems
from paretofuse.experiment.graph import Key, Stage, call
from paretofuse.experiment.layout import Layout
from paretofuse.experiment.loading import Document, validate, with_key
from paretofuse.experiment.plan import Plan, Planner
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.space import Values, read_space

MOST_STAGES = 1_000_000


@dataclass(frozen=True, slots=True)
class Cell:
    values: Values
    layout: Layout
    key: Key  # of its scores
    study: int | None = None  # in an adaptive sweep, the place of the one fold that it is tried on


@dataclass(frozen=True)
class Contest:
    """Cells with the same samples, labels and folds. Only those can be compared."""

    cells: list[Cell]
    choice: Key


class Sweep:
    def __init__(self, planner: Planner, document: Document, source: str) -> None:
        """Plans every cell, or all that is known of an adaptive sweep, so bad ones fail here."""
        self._planner, self._source = planner, source
        self._document = {key: value for key, value in document.items() if key != "sweep"}
        self.space = space = read_space(document.get("sweep"), source)
        self.is_adaptive = space.settings.strategy == "optuna"
        self._check(chain(space.probes(), space.corners() if self.is_adaptive else ()))
        self.first = self.experiment(space.first())
        if self.is_adaptive:
            self.cells = self._plan(space.probes(), study=0)
            if len({cell.layout.question for cell in self.cells}) > 1:
                raise InputError(
                    f"{source}: the sweep changes the samples, labels or outer folds, so its cells "
                    'cannot be ranked. Take those keys out, or use strategy = "grid".'
                )
        else:
            on_grid = space.settings.strategy == "grid"
            self.cells = self._plan(space.grid() if on_grid else space.sample(self.first.seed))

    @property
    def metric(self) -> str:
        return self.first.evaluation.metric

    @property
    def notices(self) -> list[str]:
        """Those of each swept value, with the other keys at their first."""
        found = (self._planner.notices(self.experiment(each)) for each in self.space.probes())
        return list(dict.fromkeys(chain.from_iterable(found)))

    def experiment(self, values: Values, **changes: Any) -> Experiment:
        document = self._document
        # Shorter keys first, so that a swept table does not undo a swept key within it.
        for key in sorted(values, key=len):
            document = with_key(document, key.split("."), values[key])
        return validate(document | changes, self._source)

    def explore(
        self, build: Callable[[list[Key], str], None], load: Callable[[Key], Any | None]
    ) -> list[Cell]:
        """Have every cell scored. `load` gives None for a stage that failed."""
        if not self.is_adaptive:
            build([cell.key for cell in self.cells], "All cells")
            return self.cells
        from paretofuse.experiment.studies import Study

        # A study over all folds' inner scores would have seen every test speaker.
        studies = [Study(self.space, self.first.seed) for _ in self.cells[0].layout.folds]
        cells: list[Cell] = []
        sizes = list(self._batch_sizes())
        for number, size in enumerate(sizes, start=1):
            asked = [self._plan(study.ask(size), place) for place, study in enumerate(studies)]
            new = [cell for batch in asked for cell in batch]
            build([cell.key for cell in new], f"Batch {number} of {len(sizes)}")
            for study, batch in zip(studies, asked, strict=True):
                scores = [load(cell.key) for cell in batch]
                study.tell([each and each["inner"][self.metric][0] for each in scores])
            cells += new
        return list({(cell.study, repr(cell.values)): cell for cell in cells}.values())

    def adaptive_seconds(self, pending: list[Stage]) -> float:
        """A rough time for one core, from what the sample cells share and what each adds."""
        seconds = {stage.key: stage.seconds for stage in pending if stage.needs}
        needs = [{s.key for s in self._planner.graph.behind([cell.key])} for cell in self.cells]
        shared = sum(seconds.get(key, 0) for key in set.intersection(*needs))
        own = (sum(seconds.values()) - shared) / len(self.cells)
        extraction = sum(stage.seconds for stage in pending if not stage.needs)
        study = shared + own * (self.space.settings.trials or 0)
        return extraction + study * len(self.cells[0].layout.folds)

    def contests(self, scored: list[Cell]) -> list[Contest]:
        """The first is that of the first cell, and gives the headline and the model."""
        alike = defaultdict(list)
        for cell in scored:
            alike[cell.layout.question].append(cell)
        contests = []
        for cells in alike.values():
            layout = cells[0].layout
            settings = {
                "metric": self.metric,
                "studies": [cell.study for cell in cells] if self.is_adaptive else None,
                "n_folds": len(layout.folds if self.is_adaptive else layout.tested),
            }
            choose = call("stages.choice:choose", {"cells": [c.key for c in cells]}, settings)
            contests.append(Contest(cells, self._planner.graph.add(choose, "Choose a cell")))
        return contests

    def plan_winner(self, contest: Contest, choice: dict[str, Any]) -> Plan:
        """The run that takes, in each outer fold, the cell that its inner folds chose."""
        used = sorted({name for cell in contest.cells for name in cell.layout.datasets})
        return self._planner.plan(
            self.experiment(contest.cells[choice["winner"]].values, name=self.first.name),
            by_fold=self._chosen(contest, choice),
            # The first cell's, for a winner's settings have seen the test speakers of some fold.
            reference=self.experiment(
                contest.cells[0].values, use=used, members={}, learners={}, fusion={}
            ),
        )

    def plan_score(self, contest: Contest, choice: dict[str, Any]) -> Key:
        return self._planner.score(self._chosen(contest, choice))

    def _chosen(self, contest: Contest, choice: dict[str, Any]) -> list[Experiment]:
        places = choice["chosen"][: len(contest.cells[0].layout.tested)]
        return [self.experiment(contest.cells[place].values) for place in places]

    def _batch_sizes(self) -> Iterator[int]:
        trials, batch = self.space.settings.trials or 0, self.space.settings.batch
        return (min(batch, trials - done) for done in range(0, trials, batch))

    def _check(self, cells: Iterable[Values]) -> None:
        problems = Problems()
        for values in cells:
            with problems.gathered():
                self.experiment(values)
        problems.raise_any()

    def _plan(self, cells: Iterable[Values], study: int | None = None) -> list[Cell]:
        planned, problems = [], Problems()
        for values in cells:
            with problems.gathered():
                planned.append(self._plan_cell(values, study))
            if len(self._planner.graph.stages) > MOST_STAGES:
                raise InputError(
                    f"{self._source}: its first {len(planned):,} cells have over {MOST_STAGES:,} "
                    "stages, which is the limit. Sample fewer with `trials`, or use fewer folds."
                )
        problems.raise_any()
        return planned

    def _plan_cell(self, values: Values, study: int | None) -> Cell:
        experiment = self.experiment(values)
        layout = self._planner.layout(experiment)
        folds = layout.tested if study is None else [layout.folds[study]]
        teams, rule = self._planner.teams(experiment, folds), experiment.fusion
        inputs = {
            "samples": layout.samples,
            "folds": [team.fold.key for team in teams],
            "members": [[member.fitted for member in team.members] for team in teams],
            "out_of_fold": [team.out_of_fold() for team in teams],
            "selections": [team.selection for team in teams],
        }
        settings = {"schemes": [team.scheme() for team in teams], "unit": layout.unit}
        score = call("stages.choice:score_cell", inputs, settings, uses=rule)
        seconds = 4 * len(folds) * rule.seconds(len(layout.corpus.labels))
        key = self._planner.graph.add(score, "Score cells", seconds=seconds)
        return Cell(values, layout, key, study)
