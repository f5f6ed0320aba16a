"""A finished run: its scores, predictions and model, and what a reader should be told."""

from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from paretofuse.engine.graph import Key, Ref
from paretofuse.evaluation.overlap import achieved_overlap
from paretofuse.model.member import decision_columns
from paretofuse.pipeline.plan import Plan
from paretofuse.report.content import Publication, counted
from paretofuse.report.events import held_out_stretches
from paretofuse.report.fields import score_fields
from paretofuse.report.notices import run_notices
from paretofuse.report.searches import Search, searches_of
from paretofuse.report.summary import alternatives_of, summary_of
from paretofuse.report.systems import Rival, rivals_of
from paretofuse.report.work import Work
from paretofuse.values import Evaluation, Ints

if TYPE_CHECKING:
    from paretofuse.report.times import StepTime

T = TypeVar("T")

# Columns of groups whose name can stand in a sentence.
GROUP_NOUNS = {
    *("speaker", "subject", "participant", "patient", "actor", "writer", "user"),
    *("animal", "individual", "session", "site", "recording"),
}


class Result:
    """What `run` returns. `uar` and `accuracy` are the held-out scores, from 0 to 1."""

    def __init__(self, plan: Plan, values: dict[Key, Any], work: Work, out: str) -> None:
        self.plan, self.work, self.out = plan, work, out
        self._values, outputs = values, plan.outputs
        self.name = plan.experiment.name
        self.samples = self.value(outputs.samples)
        self.headline = self.value(outputs.headline)
        self.bundle = self.value(outputs.model)
        self.columns = self.value(outputs.columns)  # those `used`, and the `influential`
        self.uar: float = self.headline.scores["uar"]
        self.accuracy: float = self.headline.scores["accuracy"]
        self.publication = Publication()
        self.metric: str = plan.experiment.evaluation.metric
        self.weights = self.value(outputs.weights) if outputs.weights else {}  # by fold and member
        self.times: list[StepTime] = []
        self.diverted: list[str] = []  # files written beside a user's own of the same name

    def value(self, ref: Ref[T]) -> T:
        """Return the value of one of the plan's outputs."""
        return self._values[ref]

    @property
    def choice_keys(self) -> list[Key]:
        """The stages that chose a sweep's cells, behind which lie all the cells."""
        return []

    def __repr__(self) -> str:
        return f"<Result {self.name}: UAR {self.uar:.3f}, accuracy {self.accuracy:.3f}, {self.out}>"

    def _repr_html_(self) -> str:
        from paretofuse.report.page import notebook

        return notebook(self)

    @property
    def group_noun(self) -> str:
        column = self.plan.experiment.corpus.group_column
        if not column:
            return "sample" if self.samples.groups is None else "recording"
        word = column.lower().removesuffix("id").rstrip("_- ").removesuffix("s")
        return word if word in GROUP_NOUNS else "group"

    @property
    def method(self) -> str:
        experiment = self.plan.experiment
        team = "own members" if experiment.members else f"{experiment.recipe} recipe"
        fusion = experiment.fusion
        how = [team, f"{fusion.rule} rule"]
        how += [f"normalised by {experiment.corpus.group}"] * experiment.corpus.normalise
        how += [f"{fusion.level} level"] * (fusion.level != "late")
        how += [fusion.architecture.upper()] * any(m.window for m in experiment.team.values())
        return ", ".join(how + ["selected members"] * fusion.selects)

    @property
    def protocol(self) -> str:
        """How the headline was measured, as a phrase."""
        corpus, tested = self.plan.experiment.corpus, len(self.headline.rows)
        repeats, unit = self.plan.experiment.evaluation.repeats, self.plan.layout.unit
        n_folds = len(self.plan.layout.tested) // repeats
        where = "the official test split" if corpus.split else f"{n_folds} folds"
        where += f", {repeats} times" * (repeats > 1)
        where += f", one decision per {self.group_noun}" * (unit == "group")
        what = "frames" if self.bundle.detector else "samples"
        if not corpus.group_column:
            return f"{tested} held-out {what} in {where}, speaker-dependent"
        groups = counted(len(self.by_group), f"held-out {self.group_noun}")
        groups += f" ({corpus.group})" * (self.group_noun == "group")
        return f"{tested} {what} from {groups} in {where}"

    @cached_property
    def rivals(self) -> list[Rival]:
        return rivals_of(self.plan, self.value)

    @property
    def baseline(self) -> Rival | None:
        """None if the model is the baseline."""
        return next(
            (
                r
                for r in self.rivals
                if r.evaluation is self.value(self.plan.outputs.comparisons.baseline)
            ),
            None,
        )

    @property
    def has_like_for_like(self) -> bool:
        """Whether each modality was also scored alone with the model's own learners."""
        team = self.plan.experiment.team.values()
        return bool(self.plan.outputs.comparisons.members) and all(
            len(member.inputs) == 1 for member in team
        )

    @property
    def comparable_folds(self) -> list[str]:
        """The outer folds that had the final model's settings."""
        return [fold.name for fold in self.plan.layout.tested]

    @cached_property
    def systems(self) -> dict[str, Evaluation]:
        """The headline first, then all that it is compared with."""
        rivals = {rival.name: rival.evaluation for rival in self.rivals}
        return {f"This model ({self.method})": self.headline} | rivals

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each system."""
        rows = [{"system": name, **score_fields(system)} for name, system in self.systems.items()]
        return pd.DataFrame(rows, dtype=object).infer_objects()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each tested sample once, from the outer fold that tested it."""
        if self.bundle.detector:
            return held_out_stretches(self)
        corpus, tested = self.plan.layout.corpus, self.headline
        return pd.DataFrame(
            {
                "id": [corpus.manifest.ids[row] for row in tested.rows],
                "group": [corpus.groups[row] if corpus.groups else "" for row in tested.rows],
                "fold": tested.folds,
                "truth": [corpus.labels[row] for row in tested.rows],
                **decision_columns(self.samples.classes, tested.predicted, tested.proba),
            }
        )

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """True classes down, predicted ones across."""
        classes = self.samples.classes
        return pd.DataFrame(self.headline.scores["confusion"], index=classes, columns=classes)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        table = pd.DataFrame(self.headline.scores.get("groups", {"group": []}))
        return table.assign(group=[self.samples.group_names[code] for code in table["group"]])

    @cached_property
    def searches(self) -> list[Search]:
        return searches_of(self.plan, self.value)

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """For each modality that some samples lack, their ids."""
        return self._ids(self.value(self.plan.outputs.absent))

    @cached_property
    def gaps(self) -> dict[str, float]:
        """In event detection, the share of all frames that lack each modality."""
        gaps = self.plan.outputs.gaps
        rows_by_name, n_frames = self.value(gaps) if gaps else {}, len(self.samples.labels)
        return {name: len(rows) / n_frames for name, rows in rows_by_name.items() if len(rows)}

    @cached_property
    def too_short(self) -> dict[str, list[str]]:
        """For each member, the samples with a sequence that is shorter than its model."""
        return self._ids(
            {name: self.value(ref) for name, ref in self.plan.outputs.too_short.items()}
        )

    @cached_property
    def members_kept(self) -> list[list[str]]:
        """The members at each point of the final model's front, if they were selected."""
        front = self.plan.outputs.selections.get(self.plan.layout.final.name)
        team = self.plan.experiment.team
        return [list(compress(team, mask)) for mask in self.value(front).solutions] if front else []

    @property
    def alternatives(self) -> dict[str, list[dict[str, Any]]]:
        """The held-out scores without each modality, and at each lower budget."""
        return alternatives_of(self)

    @cached_property
    def overlap(self) -> float | None:
        """The overlap that whole groups allowed, as a mean over the outer folds."""
        found = [
            achieved_overlap(fold.outer, fold.groups)
            for fold in map(self.value, self.plan.outputs.overlaps)
        ]
        return float(np.mean(found)) if found else None

    @cached_property
    def notices(self) -> list[str]:
        return [*run_notices(self), *self.plan.notices, *self.plan.layout.corpus.notices()]

    def _ids(self, rows_by_name: dict[str, Ints]) -> dict[str, list[str]]:
        ids = self.plan.layout.corpus.manifest.ids
        return {name: [ids[r] for r in rows] for name, rows in rows_by_name.items() if len(rows)}

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summary_of(self)
