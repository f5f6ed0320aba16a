"""A finished run: its scores, predictions and model, and what a reader should be told."""

from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from paretofuse.evaluation.overlap import achieved_overlap
from paretofuse.experiment.graph import Key, Stage
from paretofuse.experiment.plan import Plan
from paretofuse.model.bundle import feature_counts
from paretofuse.model.member import decision_columns
from paretofuse.report.content import Publication
from paretofuse.report.notices import run_notices
from paretofuse.values import Bundle, Evaluation, Front, Ints, Samples

SCORE_FIELDS = (
    *("uar", "uar_interval", "uar_t_interval"),
    *("accuracy", "accuracy_interval", "accuracy_t_interval", "macro_f1"),
)
SEARCH_NAMES = {
    "selection": ("Feature selection", "Features kept"),
    "design": ("Ensemble design", "Hidden units"),
}


@dataclass(frozen=True)
class Work:
    """What went into a result."""

    stages_computed: int
    stages_cached: int
    clips_extracted: int
    licences: list[str]
    versions: dict[str, str]

    @classmethod
    def of(cls, stages: list[Stage], computed: set[Key], clips_extracted: int) -> Self:
        calls = (call for s in stages for call in (s.call, s.fitness, s.extractor) if call)
        versions = {name: v for call in calls for name, v in call.code.versions.items()}
        return cls(
            len(computed),
            sum(stage.key not in computed for stage in stages),
            clips_extracted,
            sorted({note for stage in stages for note in stage.licences}),
            {"paretofuse": version("paretofuse"), **dict(sorted(versions.items()))},
        )


class Search(NamedTuple):
    title: str
    cost: str  # what the front's sizes count
    final: Front  # the deployable model's
    others: list[Front]  # the outer folds'


class Result:
    """What `run` returns. `uar` and `accuracy` are the held-out scores, from 0 to 1."""

    def __init__(self, plan: Plan, values: dict[str, Any], work: Work, out: str) -> None:
        self.plan, self.work, self.out = plan, work, out
        self.name = plan.experiment.name
        self.samples: Samples = values["samples"]
        self.headline: Evaluation = values["headline"]
        self.bundle: Bundle = values["model"]
        self.uar: float = self.headline.scores["uar"]
        self.accuracy: float = self.headline.scores["accuracy"]
        self.publication = Publication()
        self._values = values

    def __repr__(self) -> str:
        return f"<Result {self.name}: UAR {self.uar:.3f}, accuracy {self.accuracy:.3f}, {self.out}>"

    @property
    def method(self) -> str:
        experiment = self.plan.experiment
        team = "own members" if experiment.members else f"{experiment.recipe} recipe"
        fusion = experiment.fusion
        how = [team, f"{fusion.rule} rule"]
        how += [f"{fusion.level} level"] * (fusion.level != "late")
        how += [fusion.architecture.upper()] * any(m.window for m in experiment.team.values())
        return ", ".join(how + ["selected members"] * fusion.select)

    @property
    def protocol(self) -> str:
        """How the headline was measured, as a phrase."""
        corpus, tested = self.plan.experiment.corpus, len(self.headline.rows)
        repeats, unit = self.plan.experiment.evaluation.repeats, self.plan.layout.unit
        n_folds = len(self.plan.layout.tested) // repeats
        where = "the official test split" if corpus.split else f"{n_folds} folds"
        where += f", {repeats} times" * (repeats > 1) + ", one decision a group" * (unit == "group")
        if self.samples.groups is None:
            return f"{tested} held-out samples in {where}, speaker-dependent"
        n_groups = len(self.by_group)
        return f"{tested} samples from {n_groups} held-out groups ({corpus.group}) in {where}"

    @cached_property
    def systems(self) -> dict[str, Evaluation]:
        """The headline first, then all that it is compared with. None is listed twice."""
        keys, values = self.plan.results, self._values
        systems = {f"This model ({self.method})": self.headline}
        if keys["baseline"] != keys["headline"]:
            systems["Baseline recipe"] = values["baseline"]
        for name, alone in values["modalities"].items():
            systems[f"{name} alone (logistic regression)"] = alone
        for name, alone in values["members"].items():
            if keys["members"][name] not in keys["modalities"].values():
                systems[f"Member {name} alone"] = alone
        return systems | {"Commonest class": values["majority"]}

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each system."""
        rows = [{"system": name, **score_fields(system)} for name, system in self.systems.items()]
        return pd.DataFrame(rows, dtype=object).infer_objects()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each tested sample once, from the outer fold that tested it."""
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
        *tested, final = self._values["searches"].values()
        searches = [
            Search(
                f"{SEARCH_NAMES[kind][0]} for {member}",
                SEARCH_NAMES[kind][1],
                front,
                [fold[member][kind] for fold in tested if kind in fold.get(member, ())],
            )
            for member, fronts in final.items()
            for kind, front in fronts.items()
        ]
        teams = dict(self._values["selections"])
        if kept := teams.pop(self.plan.layout.final.name, None):
            searches.append(Search("Member selection", "Members kept", kept, [*teams.values()]))
        return searches

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """For each modality that some samples lack, their ids."""
        return self._ids(self._values["absent"])

    @cached_property
    def too_short(self) -> dict[str, list[str]]:
        """For each member, the samples with a sequence that is shorter than its model."""
        return self._ids(self._values["too_short"])

    @cached_property
    def members_kept(self) -> list[list[str]]:
        """The members at each point of the final model's front, if they were selected."""
        front = self._values["selections"].get(self.plan.layout.final.name)
        team = self.plan.experiment.team
        return [list(compress(team, mask)) for mask in front.solutions] if front else []

    @cached_property
    def overlap(self) -> float | None:
        """The overlap that whole groups allowed, as a mean over the outer folds."""
        found = [achieved_overlap(fold.outer, fold.groups) for fold in self._values["overlaps"]]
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
        used, total = feature_counts(self.bundle)
        return {
            "name": self.name,
            "method": self.method,
            "protocol": self.protocol,
            "speaker_dependent": self.samples.groups is None,
            **score_fields(self.headline),
            **asdict(self.work),
            "features_used": used,
            "features_total": total,
            "classes": self.samples.classes,
            "confusion": self.confusion.to_numpy().tolist(),
            "groups": self.by_group.to_dict("records"),
            "comparisons": {
                name: score_fields(each) for name, each in list(self.systems.items())[1:]
            },
            "searches": {search.title: _describe(search.final) for search in self.searches},
            "members_kept": self.members_kept,
            "overlap": self.overlap,
            "repeats": self.headline.scores["repeats"],
            "absent": self.absent,
            "too_short": self.too_short,
            "left_out": self.plan.layout.corpus.left_out,
            "notices": self.notices,
            "published": self.publication.versions,
            "promoted": self.publication.promoted,
        }


def score_fields(system: Evaluation) -> dict[str, Any]:
    return {field: system.scores[field] for field in SCORE_FIELDS}


def _describe(front: Front) -> dict[str, Any]:
    return {
        "sizes": front.sizes.tolist(),
        "inner_scores": np.round(front.scores, 6).tolist(),
        "history": front.history,
    }
