"""A finished run: its scores, predictions and model, and what a reader should be told."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import asdict
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd

from paretofuse.engine.graph import Key, Loader, Ref
from paretofuse.errors import counted, format_list
from paretofuse.evaluation.folds import achieved_overlap
from paretofuse.model.bundle import feature_counts
from paretofuse.pipeline.plan import Plan
from paretofuse.results.work import Publication, StepTime, Work
from paretofuse.targets.base import Target
from paretofuse.targets.metrics import METRICS
from paretofuse.values import Bundle, Evaluation, Front, Ints, Samples


class Comparison(NamedTuple):
    name: str
    evaluation: Evaluation
    modality: str | None  # the only one that it reads
    difference: float  # the model's score less this one's, in the experiment's metric
    bounds: list[float] | None


def comparisons_of(plan: Plan, value: Loader) -> list[Comparison]:
    """None is listed twice, and none is the model itself."""
    compared, ensemble = plan.outputs.comparisons, plan.experiment.ensemble
    lone = {name: member.inputs[0] for name, member in ensemble.items() if len(member.inputs) == 1}
    listed: list[tuple[Ref[Evaluation | None], str, str | None]] = [
        (compared.baseline, "Baseline recipe", None),
        *((ref, f"{n} alone (its members, fused)", n) for n, ref in compared.unimodal.items()),
        *((ref, f"{n} alone (logistic regression)", n) for n, ref in compared.modalities.items()),
        *((ref, f"Member {n} alone", lone.get(n)) for n, ref in compared.members.items()),
        (compared.trivial, plan.layout.target.trivial_system, None),
    ]
    leads, unique = value(plan.outputs.differences), dict[Key, Comparison]()
    for ref, name, modality in listed:
        if ref != plan.outputs.headline and (evaluation := value(ref)):
            unique.setdefault(ref, Comparison(name, evaluation, modality, *leads[ref]))
    return list(unique.values())


def best_of_each_modality(comparisons: list[Comparison]) -> list[Comparison]:
    """The best first. Hindsight picks them, which favours them and not the model."""
    best: dict[str, Comparison] = {}
    for comparison in sorted(comparisons, key=lambda comparison: comparison.difference):
        if comparison.modality:
            best.setdefault(comparison.modality, comparison)
    return list(best.values()) if len(best) > 1 else []


class Search(NamedTuple):
    """One search of a run. Its fronts carry its name and those of its objectives."""

    kind: str  # its key in the plan, such as "selection", "design" or "members"
    member: str  # empty for a search over the whole ensemble
    final: Front  # the deployable model's
    by_fold: dict[str, Front]  # the outer folds'

    @property
    def title(self) -> str:
        return f"{self.final.title} for {self.member}" if self.member else self.final.title

    @property
    def fronts(self) -> dict[str, Front]:
        return {"final model": self.final} | self.by_fold

    @property
    def others(self) -> list[Front]:
        return list(self.by_fold.values())

    def file_name(self, what: str) -> str:
        return "-".join(filter(None, (what, self.kind, self.member)))


def searches_of(plan: Plan, value: Loader) -> list[Search]:
    """Return each search of the final model, with the same search's fronts in the outer folds."""
    planned = {
        fold: {
            (kind, member): ref for member, refs in members.items() for kind, ref in refs.items()
        }
        for fold, members in plan.outputs.searches.items()
    }
    for fold, ref in plan.outputs.selections.items():
        planned[fold]["members", ""] = ref
    final = planned.pop(plan.layout.final.name)
    return [
        Search(
            *key, value(ref), {f: value(refs[key]) for f, refs in planned.items() if key in refs}
        )
        for key, ref in final.items()
    ]


def describe_front(front: Front) -> dict[str, Any]:
    """Return a front as summary.json has it."""
    return {
        "sizes": front.costs.tolist(),
        "inner_scores": np.round(front.scores, 6).tolist(),
        "history": front.history,
    }


T = TypeVar("T")

# Columns of groups whose name can stand in a sentence.
GROUP_NOUNS = {
    *("speaker", "subject", "participant", "patient", "actor", "writer", "user"),
    *("animal", "individual", "session", "site", "recording"),
}


# It is no dataclass, since Prefect would search a dataclass's fields, and the plan may be huge.
class Result:
    """What `run` returns. It cannot be changed.

    Attributes
    ----------
    uar, accuracy : the held-out scores, from 0 to 1.
    scores : a row for the model, and for each system that it is compared with.
    predictions : the content of predictions.csv.
    summary : the content of summary.json.
    out : the folder that holds the report and the model.
    """

    plan: Plan
    work: Work
    out: str
    name: str
    target: Target
    samples: Samples
    headline: Evaluation  # the model's held-out predictions, and their scores
    bundle: Bundle
    columns: dict[str, Any]  # those that are `used`, and the most `influential`
    weights: dict[str, dict[str, float]]  # each member's share, by fold
    _values: dict[Key, Any]  # of the plan's outputs
    _to_html: Callable[["Result"], str]
    # The last steps of a run fill these in.
    publication = Publication()
    times: Sequence[StepTime] = ()
    diverted: Sequence[str] = ()  # files written beside a user's own of the same name
    folder_notices: Sequence[str] = ()

    def __init__(
        self,
        plan: Plan,
        values: dict[Key, Any],
        work: Work,
        out: str,
        to_html: Callable[["Result"], str],
    ) -> None:
        vars(self).update(plan=plan, work=work, out=out, _values=values, _to_html=to_html)
        vars(self).update(
            name=plan.name,
            target=plan.layout.target,
            samples=self.value(plan.outputs.samples),
            headline=self.value(plan.outputs.headline),
            bundle=self.value(plan.outputs.model),
            columns=self.value(plan.outputs.columns),
            weights=self._optional(plan.outputs.weights) or {},
        )

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"A result cannot be changed, so its {name} stays as it is.")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        scores = (f"{m.label} {self.headline.scores[m.name]:.3f}" for m in self.target.metrics)
        return f"<Result {self.name}: {', '.join(scores)}, {self.out}>"

    def _repr_html_(self) -> str:
        return self._to_html(self)

    def updated(self, **changes: Any) -> Self:
        """Return a copy with other values of the attributes that a run's last steps fill in."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def value(self, ref: Ref[T]) -> T:
        """Return the value of one of the plan's outputs."""
        return self._values[ref]

    @property
    def metric(self) -> str:
        """The name of the metric that every choice optimised."""
        return self.plan.experiment.evaluation.metric

    @property
    def metric_label(self) -> str:
        return METRICS[self.metric].label

    @property
    def uar(self) -> float:
        return self.headline.scores["uar"]

    @property
    def accuracy(self) -> float:
        return self.headline.scores["accuracy"]

    @property
    def choice_keys(self) -> list[Key]:
        """The stages that chose a sweep's cells, behind which lie all the cells."""
        return []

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
        members = "own members" if experiment.members else f"{experiment.recipe} recipe"
        fusion = experiment.fusion
        how = [members, f"{fusion.rule} rule"]
        how += [f"normalised by {experiment.corpus.group}"] * experiment.corpus.normalise
        how += [f"{fusion.level} level"] * (fusion.level != "late")
        how += [fusion.architecture.upper()] * any(m.window for m in experiment.ensemble.values())
        return ", ".join(how + ["selected members"] * fusion.selects)

    @property
    def protocol(self) -> str:
        """How the headline was measured, as a phrase."""
        corpus, tested = self.plan.experiment.corpus, len(self.headline.rows)
        repeats, unit = self.plan.experiment.evaluation.repeats, self.plan.layout.unit
        n_folds = len(self.plan.layout.outer) // repeats
        where = "the official test split" if corpus.split else f"{n_folds} folds"
        where += f", {repeats} times" * (repeats > 1)
        where += f", one decision per {self.group_noun}" * (unit == "group")
        what = f"{self.target.sample_noun}s"
        if not corpus.group_column:
            return f"{tested} held-out {what} in {where}, speaker-dependent"
        groups = counted(len(self.by_group), f"held-out {self.group_noun}")
        groups += f" ({corpus.group})" * (self.group_noun == "group")
        return f"{tested} {what} from {groups} in {where}"

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return comparisons_of(self.plan, self.value)

    @property
    def baseline(self) -> Comparison | None:
        """None if the model is the baseline."""
        scored = self.value(self.plan.outputs.comparisons.baseline)
        return next((c for c in self.comparisons if c.evaluation is scored), None)

    @property
    def has_like_for_like(self) -> bool:
        """Whether each modality was also scored alone with the model's own learners."""
        is_late = all(len(m.inputs) == 1 for m in self.plan.experiment.ensemble.values())
        return is_late and bool(self.plan.outputs.comparisons.members)

    @property
    def comparable_folds(self) -> list[str]:
        """The outer folds that had the final model's settings."""
        return [fold.name for fold in self.plan.layout.outer]

    @cached_property
    def systems(self) -> dict[str, Evaluation]:
        """The headline first, then all that it is compared with."""
        comparisons = {c.name: c.evaluation for c in self.comparisons}
        return {f"This model ({self.method})": self.headline} | comparisons

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each system."""
        rows = [{"system": n, **self.target.fields(s.scores)} for n, s in self.systems.items()]
        return pd.DataFrame(rows, dtype=object).infer_objects()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each tested sample once, from the outer fold that tested it."""
        corpus, tested = self.plan.layout.corpus, self.headline
        rows, places, columns = self.target.held_out_rows(self.bundle, self.samples, tested)
        return pd.DataFrame(
            {
                "id": [corpus.manifest.ids[row] for row in rows],
                "group": [corpus.groups[row] if corpus.groups else "" for row in rows],
                "fold": [tested.folds[place] for place in places],
                **columns,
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
    def too_short(self) -> dict[str, list[str]]:
        """For each member, the samples with a sequence that is shorter than its model."""
        refs = self.plan.outputs.too_short
        return self._ids({name: self.value(ref) for name, ref in refs.items()})

    @cached_property
    def members_kept(self) -> list[list[str]]:
        """The members at each point of the final model's front, if they were selected."""
        masks = self._member_front.solutions if self._member_front else ()
        return [list(compress(self.plan.experiment.ensemble, mask)) for mask in masks]

    @property
    def alternatives(self) -> dict[str, list[dict[str, Any]]]:
        """The held-out scores without each modality, and at each lower budget."""
        outputs, fields = self.plan.outputs, self.target.fields
        smaller = {share: self.value(each).scores for share, each in outputs.smaller.items()}
        own_share = f"{self.plan.experiment.search.max_share:g}"
        smaller = smaller and {own_share: self.headline.scores} | smaller
        costs = self._member_front.costs.tolist() if self._member_front else ()
        budgets = zip(costs, self.members_kept, self._optional(outputs.front) or (), strict=False)
        without = self._optional(outputs.without) or {}
        return {
            "without": [{"modality": n} | fields(s) for n, s in without.items()],
            "shares": [{"max_share": float(share)} | fields(s) for share, s in smaller.items()],
            "budgets": [{"budget": cost, "members": kept} | fields(s) for cost, kept, s in budgets],
        }

    @cached_property
    def overlap(self) -> float | None:
        """The overlap that whole groups allowed, as a mean over the outer folds."""
        folds = map(self.value, self.plan.outputs.overlaps)
        overlaps = [achieved_overlap(fold.outer, fold.groups) for fold in folds]
        return float(np.mean(overlaps)) if overlaps else None

    @property
    def notices(self) -> list[str]:
        """What a reader of the scores should be told."""
        return [*self._run_notices, *self.folder_notices]

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        layout, scores, fields = self.plan.layout, self.headline.scores, self.target.fields
        used, total = feature_counts(self.bundle)
        final_weights = self.weights.get(layout.final.name)
        return {
            "name": self.name,
            "method": self.method,
            "protocol": self.protocol,
            "unit": layout.unit,
            "speaker_dependent": layout.corpus.groups is None,
            "metric": self.metric,
            **fields(scores),
            **asdict(self.work),
            "features_used": used,
            "features_total": total,
            **self.target.summary(self.bundle, scores, final_weights, self._gaps),
            **self.alternatives,
            "groups": self.by_group.to_dict("records"),
            "comparisons": {
                comparison.name: fields(comparison.evaluation.scores)
                | {"lead": comparison.difference, "lead_interval": comparison.bounds}
                for comparison in self.comparisons
            },
            "weights": self.weights,
            "searches": {search.title: describe_front(search.final) for search in self.searches},
            "members_kept": self.members_kept,
            "overlap": self.overlap,
            "repeats": scores["repeats"],
            "absent": self.absent,
            "too_short": self.too_short,
            "left_out": layout.corpus.left_out,
            "notices": self.notices,
            "published": self.publication.versions,
            "promoted": self.publication.promoted,
        }

    @cached_property
    def _run_notices(self) -> list[str]:
        corpus = self.plan.layout.corpus
        return [*corpus.score_notices(), *self._findings(), *self.plan.notices, *corpus.notices()]

    def _findings(self) -> Iterator[str]:
        scores, metric = self.headline.scores, self.target.metrics[0]
        ensemble = self.plan.experiment.ensemble
        if len(each := [repeat[metric.name] for repeat in scores["repeats"]]) > 1:
            yield (
                f"The {metric.label}s of the {len(each)} repeats run from {min(each):.1%} to "
                f"{max(each):.1%}. Scores are their mean, counts their sum, and predictions.csv "
                "holds the first."
            )
        for name, ids in self.absent.items():
            yield (
                f"No {name} for {format_list(ids)}: they were labelled from their other modalities."
            )
        yield from self.target.gap_notices(self._gaps)
        for name, ids in self.too_short.items():
            yield (
                f"{len(ids)} samples have a sequence of fewer than the {ensemble[name].shortest} "
                f"steps that {name} needs, and it counts as missing: {format_list(ids)}."
            )
        if scores["undecided"]:
            yield f"No member could answer for {scores['undecided']}: they count as errors."
        if share := scores["fallback_share"]:
            yield (
                f"The rule left {share:.1%} of its decisions to the average, for it had learned "
                "nothing that settles their pattern of answers."
            )
        for kept in self.members_kept[-1:]:
            yield (
                f"The final model keeps {len(kept)} of {len(ensemble)} members: "
                f"{format_list(kept, 16)}."
            )
        if self.overlap is not None:
            yield f"The members' and the fuser's training sets overlap by {self.overlap:.2f}."

    @property
    def _member_front(self) -> Front | None:
        return self._optional(self.plan.outputs.selections.get(self.plan.layout.final.name))

    @property
    def _gaps(self) -> dict[str, float]:
        return self._optional(self.plan.outputs.gaps) or {}

    def _optional(self, ref: Ref[T] | None) -> T | None:
        return self.value(ref) if ref else None

    def _ids(self, rows_by_name: dict[str, Ints]) -> dict[str, list[str]]:
        ids = self.plan.layout.corpus.manifest.ids
        return {name: [ids[r] for r in rows] for name, rows in rows_by_name.items() if len(rows)}
