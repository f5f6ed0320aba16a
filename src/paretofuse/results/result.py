"""The result of a finished run: its scores, predictions, model and notices."""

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

T = TypeVar("T")
# Columns of groups whose name can stand in a sentence.
GROUP_NOUNS = {
    *("speaker", "subject", "participant", "patient", "actor", "writer", "user"),
    *("animal", "individual", "session", "site", "recording"),
}


class Comparison(NamedTuple):
    """A system that the model is compared with, such as the baseline or one modality alone."""

    name: str
    evaluation: Evaluation
    modality: str | None  # the only one that it reads
    difference: float  # the model's score less this one's, in the experiment's metric
    bounds: list[float] | None


def comparisons_of(plan: Plan, value: Loader) -> list[Comparison]:
    """Return the systems that the model is compared with, each once, without the model itself."""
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
        if ref != plan.outputs.evaluation and (evaluation := value(ref)):
            unique.setdefault(ref, Comparison(name, evaluation, modality, *leads[ref]))
    return list(unique.values())


def best_of_each_modality(comparisons: list[Comparison]) -> list[Comparison]:
    """Return each modality's best system, best first, or nothing if there is only one modality.

    They are picked by their held-out scores, which favours them over the model.
    """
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
        """The search's name in the report."""
        return f"{self.final.title} for {self.member}" if self.member else self.final.title

    @property
    def fronts(self) -> dict[str, Front]:
        """Every front by the name of its fold, the final model's first."""
        return {"final model": self.final} | self.by_fold

    @property
    def others(self) -> list[Front]:
        """The outer folds' fronts."""
        return list(self.by_fold.values())

    def file_name(self, what: str) -> str:
        """Return the name, without a suffix, of this search's figure or table of `what`."""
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
    searches = []
    for key, ref in final.items():
        by_fold = {fold: value(refs[key]) for fold, refs in planned.items() if key in refs}
        searches.append(Search(*key, value(ref), by_fold))
    return searches


def describe_front(front: Front) -> dict[str, Any]:
    """Return a front as summary.json has it."""
    return {
        "sizes": front.costs.tolist(),
        "inner_scores": np.round(front.scores, 6).tolist(),
        "history": front.history,
    }


class Result:
    """The outcome of `paretofuse.run`: held-out scores, predictions and the fitted model.

    A result is immutable. In a notebook it shows the report's opening and its scores.

    Attributes
    ----------
    name : str
        The experiment's name.
    out : str
        The folder that holds the report, the tables and the model.
    uar, accuracy : float
        The held-out scores, from 0 to 1.
    scores : DataFrame
        A row for the model, and for each system that it is compared with.
    predictions : DataFrame
        The content of predictions.csv.
    summary : dict
        The content of summary.json.
    notices : list of str
        What a reader of the scores should know.
    plan : Plan
        The experiment's settings and its graph of stages.
    work : Work
        How many stages were computed and cached, with library versions and licences.
    target : Target
        What was predicted: classes or events.
    samples : Samples
        The encoded labels and groups.
    evaluation : Evaluation
        The model's held-out predictions, and their scores.
    bundle : Bundle
        The fitted model's data. To predict with it, call `load_model` on the folder `model`.
    feature_usage : dict
        The feature columns that the model reads ("used"), and the most "influential".
    weights : dict
        Each member's share of the weight in the fusion, by fold.
    publication : Publication
        The versions under which the run's artifacts are published in the store.
    times : sequence of StepTime
        The time that each step took.
    diverted : sequence of str
        The files that were written under another name, because a user's file was in the way.
    folder_notices : sequence of str
        The notices about the output folder, which `notices` includes.

    Notes
    -----
    This is not a dataclass, since Prefect would search the fields of one, and a plan may be huge.

    Examples
    --------
    `run_inline` returns the same result as `paretofuse.run`, and starts no service.

    >>> from paretofuse.testing.inline import run_inline
    >>> from paretofuse.testing.synthetic import write_tables
    >>> result = run_inline(write_tables("corpus"), out="out", store="store")
    >>> result.protocol
    '96 samples from 4 held-out speakers in 4 folds'
    >>> result.uar > 0.9
    True
    >>> result.scores["system"][0]
    'This model (baseline recipe, product rule)'
    >>> list(result.predictions)[:5]
    ['id', 'group', 'fold', 'truth', 'predicted']
    """

    plan: Plan
    work: Work
    out: str
    name: str
    target: Target
    samples: Samples
    evaluation: Evaluation
    bundle: Bundle
    feature_usage: dict[str, Any]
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
            evaluation=self.value(plan.outputs.evaluation),
            bundle=self.value(plan.outputs.model),
            feature_usage=self.value(plan.outputs.columns),
            weights=self._optional(plan.outputs.weights) or {},
        )

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"A result cannot be changed, so its {name} stays as it is.")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        scores = (f"{m.label} {self.evaluation.scores[m.name]:.3f}" for m in self.target.metrics)
        return f"<Result {self.name}: {', '.join(scores)}, {self.out}>"

    def _repr_html_(self) -> str:
        return self._to_html(self)

    def updated(self, **changes: Any) -> Self:
        """Return a copy with other values of the attributes that a run's last steps fill in.

        Parameters
        ----------
        **changes
            New values of `publication`, `times`, `diverted` or `folder_notices`.

        Returns
        -------
        Result
            The copy. This result stays as it is.
        """
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def value(self, ref: Ref[T]) -> T:
        """Return the value of one of the plan's outputs.

        Parameters
        ----------
        ref : Ref
            A reference from `plan.outputs`. Any other raises KeyError.

        Returns
        -------
        object
            What that stage computed.
        """
        return self._values[ref]

    @property
    def metric(self) -> str:
        """The name of the metric that every choice optimised."""
        return self.plan.experiment.evaluation.metric

    @property
    def metric_label(self) -> str:
        """The metric's name in tables and on axes, such as "UAR"."""
        return METRICS[self.metric].label

    @property
    def uar(self) -> float:
        """The held-out unweighted average recall: the mean of the classes' recalls, from 0 to 1."""
        return self.evaluation.scores["uar"]

    @property
    def accuracy(self) -> float:
        """The share of the held-out samples that were classified correctly, from 0 to 1."""
        return self.evaluation.scores["accuracy"]

    @property
    def choice_keys(self) -> list[Key]:
        """The keys of the stages that chose among a sweep's cells. A single run has none."""
        return []

    @property
    def group_noun(self) -> str:
        """The word for one group in the report's sentences, such as "speaker" or "patient"."""
        column = self.plan.experiment.corpus.group_column
        if not column:
            return "sample" if self.samples.groups is None else "recording"
        word = column.lower().removesuffix("id").rstrip("_- ").removesuffix("s")
        return word if word in GROUP_NOUNS else "group"

    @property
    def method(self) -> str:
        """How the model was built, as a phrase such as "baseline recipe, product rule"."""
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
        """What the held-out scores were measured on, as a phrase."""
        corpus, tested = self.plan.experiment.corpus, len(self.evaluation.rows)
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
        """The systems that the model is compared with, and its lead over each."""
        return comparisons_of(self.plan, self.value)

    @property
    def baseline(self) -> Comparison | None:
        """The comparison with the baseline recipe, or None if the model is that recipe."""
        scored = self.value(self.plan.outputs.comparisons.baseline)
        return next((c for c in self.comparisons if c.evaluation is scored), None)

    @property
    def has_unimodal_comparison(self) -> bool:
        """Whether each modality was also scored alone with the model's own learners."""
        is_late = all(len(m.inputs) == 1 for m in self.plan.experiment.ensemble.values())
        return is_late and bool(self.plan.outputs.comparisons.members)

    @property
    def comparable_folds(self) -> list[str]:
        """The names of the outer folds that had the final model's settings."""
        return [fold.name for fold in self.plan.layout.outer]

    @cached_property
    def systems(self) -> dict[str, Evaluation]:
        """The evaluation of the model, and then of each system compared with it, by name."""
        comparisons = {c.name: c.evaluation for c in self.comparisons}
        return {f"This model ({self.method})": self.evaluation} | comparisons

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The held-out scores, with a row for each system and the model's first.

        The columns are `system` and the target's scores, such as `uar`, `uar_interval` (its 95%
        interval), `accuracy` and `macro_f1`.
        """
        rows = [{"system": n, **self.target.fields(s.scores)} for n, s in self.systems.items()]
        return pd.DataFrame(rows, dtype=object).infer_objects()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions, as in predictions.csv.

        Each tested sample is listed once, from the outer fold that tested it. The columns are `id`,
        `group`, `fold`, `truth`, `predicted` and `p_CLASS` for each class. A detector has a row for
        each stretch of frames, with `start` and `end` in place of the probabilities.
        """
        corpus, tested = self.plan.layout.corpus, self.evaluation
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
        """The held-out confusion matrix, with a row for each true class."""
        classes = self.samples.classes
        return pd.DataFrame(self.evaluation.scores["confusion"], index=classes, columns=classes)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """The held-out scores of each group, a row each. It is empty if there are no groups."""
        table = pd.DataFrame(self.evaluation.scores.get("groups", {"group": []}))
        return table.assign(group=[self.samples.group_names[code] for code in table["group"]])

    @cached_property
    def searches(self) -> list[Search]:
        """The final model's Pareto searches, each with its front in every fold."""
        return searches_of(self.plan, self.value)

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """The ids of the samples that lack a modality, for each modality that some lack."""
        return self._ids(self.value(self.plan.outputs.absent))

    @cached_property
    def too_short(self) -> dict[str, list[str]]:
        """The ids of the samples whose sequence is too short for a member, by member."""
        refs = self.plan.outputs.too_short
        return self._ids({name: self.value(ref) for name, ref in refs.items()})

    @cached_property
    def members_kept(self) -> list[list[str]]:
        """The members at each point of the final model's front, if they were selected."""
        masks = self._member_front.solutions if self._member_front else ()
        return [list(compress(self.plan.experiment.ensemble, mask)) for mask in masks]

    @property
    def alternatives(self) -> dict[str, list[dict[str, Any]]]:
        """The held-out scores of cheaper or handicapped variants of the model.

        "without" has an entry for each missing modality, "shares" for each smaller share of the
        features, and "budgets" for each budget of members.
        """
        outputs, fields = self.plan.outputs, self.target.fields
        smaller = {share: self.value(each).scores for share, each in outputs.smaller.items()}
        own_share = f"{self.plan.experiment.search.max_share:g}"
        smaller = smaller and {own_share: self.evaluation.scores} | smaller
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
        """How much the members' and the fuser's training sets overlap, averaged over the folds.

        It is None unless `fusion.overlap` is set, and may differ from that since groups stay whole.
        """
        folds = map(self.value, self.plan.outputs.overlaps)
        overlaps = [achieved_overlap(fold.outer, fold.groups) for fold in folds]
        return float(np.mean(overlaps)) if overlaps else None

    @property
    def notices(self) -> list[str]:
        """The caveats that a reader of the scores should know, as sentences."""
        return [*self._run_notices, *self.folder_notices]

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        layout, scores, fields = self.plan.layout, self.evaluation.scores, self.target.fields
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
        scores, metric = self.evaluation.scores, self.target.metrics[0]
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
