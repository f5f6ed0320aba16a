"""A finished run: its scores, predictions and model, and what a reader should be told."""

from dataclasses import asdict
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from paretofuse.evaluation.overlap import achieved_overlap
from paretofuse.experiment.plan import Plan
from paretofuse.model.bundle import feature_counts
from paretofuse.model.member import decision_columns
from paretofuse.report.content import Publication
from paretofuse.report.events import event_summary, held_out_stretches
from paretofuse.report.fields import by_class, describe_front, fields, score_fields
from paretofuse.report.notices import run_notices
from paretofuse.report.work import Work
from paretofuse.values import Bundle, Evaluation, Front, Ints, Samples

SEARCH_NAMES = {
    "selection": ("Feature selection", "Features kept"),
    "design": ("Ensemble design", "Hidden units"),
}


class Search(NamedTuple):
    title: str
    cost: str  # what the front's sizes count
    final: Front  # the deployable model's
    others: list[Front]  # the outer folds'
    measure: str = "Inner score"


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
        where += f", {repeats} times" * (repeats > 1) + ", one decision a group" * (unit == "group")
        what = "frames" if self.bundle.detector else "samples"
        if not corpus.group_column:
            return f"{tested} held-out {what} in {where}, speaker-dependent"
        n_groups = len(self.by_group)
        return f"{tested} {what} from {n_groups} held-out groups ({corpus.group}) in {where}"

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
        *tested, final = self._values["searches"].values()
        searches = [
            Search(
                f"{SEARCH_NAMES[kind][0]} for {member}",
                SEARCH_NAMES[kind][1],
                front,
                [fold[member][kind] for fold in tested if kind in fold.get(member, ())],
                *["Full model explained"] * (self.plan.experiment.team[member].select == "distil"),
            )
            for member, fronts in final.items()
            for kind, front in fronts.items()
        ]
        teams = dict(self._values["selections"])
        if kept := teams.pop(self.plan.layout.final.name, None):
            timed = self.plan.experiment.fusion.cost == "milliseconds"
            cost = "Milliseconds a sample" if timed else "Members kept"
            searches.append(Search("Member selection", cost, kept, [*teams.values()]))
        return searches

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """For each modality that some samples lack, their ids."""
        return self._ids(self._values["absent"])

    @cached_property
    def gaps(self) -> dict[str, float]:
        """In event detection, the share of all frames that lack each modality."""
        rows_by_name, n_frames = self._values["gaps"] or {}, len(self.samples.labels)
        return {name: len(rows) / n_frames for name, rows in rows_by_name.items() if len(rows)}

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

    @property
    def alternatives(self) -> dict[str, list[dict[str, Any]]]:
        """The held-out scores without each modality, and at each lower budget."""
        values, search = self._values, self.plan.experiment.search
        smaller = {share: each.scores for share, each in values.get("smaller", {}).items()}
        smaller = smaller and {f"{search.max_share:g}": self.headline.scores} | smaller
        front = self._values["selections"].get(self.plan.layout.final.name)
        teams = zip(
            front.sizes.tolist() if front else (),
            self.members_kept,
            values.get("front") or (),
            strict=False,
        )
        return {
            "without": [
                {"modality": n} | fields(s) for n, s in (values.get("without") or {}).items()
            ],
            "shares": [{"max_share": float(share)} | fields(s) for share, s in smaller.items()],
            "budgets": [{"budget": cost, "members": team} | fields(s) for cost, team, s in teams],
        }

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
            "unit": self.plan.layout.unit,
            "speaker_dependent": self.plan.layout.corpus.groups is None,
            **score_fields(self.headline),
            **asdict(self.work),
            "features_used": used,
            "features_total": total,
            "classes": self.samples.classes,
            "confusion": self.confusion.to_numpy().tolist(),
            "by_class": by_class(self.samples.classes, self.headline.scores),
            **self.alternatives,
            "groups": self.by_group.to_dict("records"),
            "comparisons": {
                name: score_fields(each) for name, each in list(self.systems.items())[1:]
            },
            "searches": {search.title: describe_front(search.final) for search in self.searches},
            **event_summary(self),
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
