"""Compiling an experiment: its folds, what it is compared with, and its deployable model."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from paretofuse.experiment import alternatives, comparisons
from paretofuse.experiment.graph import Key, call, keys_in
from paretofuse.experiment.layout import Layout, Layouts, PlannedFold
from paretofuse.experiment.levels import Team
from paretofuse.experiment.members import MemberSpec
from paretofuse.experiment.notices import oversized_networks
from paretofuse.experiment.recipes import RECIPES
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.sources import Sources
from paretofuse.experiment.teams import PlannedTeam, timing_of
from paretofuse.features.catalog import ExtractorSettings, TableSettings
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS
from paretofuse.store import files


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    layout: Layout
    results: dict[str, Any]  # the keys of what a report shows, nested by role
    notices: list[str] = field(default_factory=list)  # those of the corpus come on top

    @property
    def targets(self) -> list[Key]:
        return list(keys_in(self.results))


class Planner:
    """Adds experiments to one graph, in which equal stages appear once."""

    def __init__(self, sources: Sources) -> None:
        self._layouts = Layouts(sources)
        self.graph, self.layout = sources.graph, self._layouts.of
        self._pinned = sources.pinned
        self._members: dict[str, dict[PlannedFold, Any]] = {}

    def plan(
        self,
        experiment: Experiment,
        by_fold: list[Experiment] | None = None,
        reference: Experiment | None = None,
    ) -> Plan:
        """A sweep scores another experiment in each fold, and takes its baselines from a third."""
        layout = self.layout(experiment)
        tested = self._by_fold(by_fold or [experiment] * len(layout.tested))
        (final,) = self.teams(experiment, [layout.final])
        shortest = {
            name: min(m.shortest for m in experiment.team.values() if name in m.inputs)
            for name in (() if experiment.events else experiment.used)
        }
        compared = self.layout(reference or experiment)
        results = {
            "samples": layout.samples,
            "headline": self._score(tested),
            "searches": {team.fold.name: team.searches() for team in (*tested, final)},
            "selections": {t.fold.name: t.selection for t in (*tested, final) if t.selection},
            "overlaps": [team.fold.key for team in tested if team.rule.overlap is not None],
            **self._baselines(reference or experiment),
            "members": {} if by_fold else self._each_alone(tested),
            "unimodal": {} if by_fold else comparisons.unimodal(self.graph, experiment, tested),
            "weights": comparisons.weights(self.graph, experiment, [*tested, final]),
            "absent": self._absent(compared.datasets, shortest),
            "gaps": experiment.events and self._absent(compared.inputs, {}),
            "too_short": self._too_short(experiment),
            **({} if by_fold else self._alternatives(experiment, tested, final)),
            "model": self._bundle(experiment, final),
        }
        results["columns"] = self._columns(results["model"], layout)
        metric = (reference or experiment).evaluation.metric
        results["differences"] = comparisons.differences(self.graph, results, metric)
        return Plan(experiment, layout, results, self.notices(experiment))

    def notices(self, experiment: Experiment) -> list[str]:
        width_of = partial(self._layouts.width, experiment)
        return list(oversized_networks(experiment, self.layout(experiment), width_of))

    def teams(
        self,
        experiment: Experiment,
        folds: list[PlannedFold],
        other: tuple[Team, RuleSettings] | None = None,
    ) -> list[PlannedTeam]:
        """For each fold, the experiment's members and rule, or others on its data."""
        layout = self.layout(experiment)
        team, rule = other or (experiment.team, experiment.fusion)
        teams = [PlannedTeam(self.graph, experiment, layout, fold, rule) for fold in folds]
        for name, member in team.items():
            spec = MemberSpec.of(name, member, experiment, layout)
            known = self._members.setdefault(repr(spec), {})
            timed = [layout.final] * (rule.cost == "milliseconds")
            for fold in (*(each.fold for each in teams), *timed):
                if fold not in known:
                    known[fold] = spec.plan(self.graph, fold)
            for each in teams:
                each.members.append(known[each.fold])
                each.timed += [known[fold] for fold in timed]
        return teams

    def score(self, by_fold: list[Experiment]) -> Key:
        """The pooled score of one experiment for each outer fold."""
        return self._score(self._by_fold(by_fold))

    def _by_fold(self, experiments: list[Experiment]) -> list[PlannedTeam]:
        folds = [self.layout(each).tested[place] for place, each in enumerate(experiments)]
        return [self.teams(e, [fold])[0] for e, fold in zip(experiments, folds, strict=True)]

    def _score(self, teams: list[PlannedTeam]) -> Key:
        return self._evaluate(teams[0].layout, [team.fused() for team in teams])

    def _baselines(self, experiment: Experiment) -> dict[str, Any]:
        layout, recipe = self.layout(experiment), RECIPES["baseline"]
        kinds = {name: modality.kind for name, modality in experiment.used.items()}
        team = {name: LEARNERS.parse(table) for name, table in recipe.members(kinds).items()}
        teams = self.teams(experiment, layout.tested, (team, RULES.parse({"rule": recipe.rule})))
        majority = call(
            "stages.scores:evaluate_majority", _scored_on(layout), {"unit": layout.unit}
        )
        return {
            "baseline": self._score(teams),
            "modalities": self._each_alone(teams),
            "majority": self.graph.add(majority, "Score"),
        }

    def _alternatives(
        self, experiment: Experiment, tested: list[PlannedTeam], final: PlannedTeam
    ) -> dict[str, Any]:
        return {
            "without": alternatives.without_each(self.graph, experiment, tested),
            "front": alternatives.along_the_front(self.graph, tested, final),
            "smaller": {
                share: self.score([each] * len(tested))
                for share, each in alternatives.smaller(experiment).items()
            },
        }

    def _each_alone(self, teams: list[PlannedTeam]) -> dict[str, Key]:
        return {
            folds[0].name: self._evaluate(teams[0].layout, [*map(PlannedTeam.alone, teams, folds)])
            for folds in zip(*(team.members for team in teams), strict=True)
        }

    def _evaluate(self, layout: Layout, systems: list[Key]) -> Key:
        inputs = _scored_on(layout) | {"systems": systems}
        evaluate = call("stages.scores:evaluate", inputs, {"unit": layout.unit})
        return self.graph.add(evaluate, "Score", seconds=0.03)

    def _absent(self, datasets: dict[str, Key], shortest: dict[str, int]) -> Key:
        count = call("stages.bundle:absent_rows", {"datasets": datasets}, {"shortest": shortest})
        return self.graph.add(count, "Count modalities")

    def _too_short(self, experiment: Experiment) -> dict[str, Key]:
        datasets, found = self.layout(experiment).datasets, {}
        for name, member in experiment.team.items():
            if member.shortest > 1 and not experiment.events:
                inputs = {"datasets": [datasets[modality] for modality in member.inputs]}
                count = call("stages.bundle:short_rows", inputs, {"shortest": member.shortest})
                found[name] = self.graph.add(count, "Count modalities")
        return found

    def _columns(self, model: Key, layout: Layout) -> Key:
        inputs = {"model": model, "fold": layout.final.key, "datasets": layout.inputs}
        rank = call("stages.influence:rank_columns", inputs)
        return self.graph.add(rank, "Rank the columns", seconds=0.3)

    def _bundle(self, experiment: Experiment, final: PlannedTeam) -> Key:
        inputs = {
            "samples": final.layout.samples,
            "datasets": final.layout.datasets,
            "members": {member.name: member.fitted for member in final.members},
            "fusion": final.fused(),
            "selection": final.selection,
        }
        settings = {
            "modalities": {
                name: _portable(self._pinned(each)) for name, each in experiment.used.items()
            },
            "inputs": {name: member.inputs for name, member in experiment.team.items()},
            "timing": timing_of(experiment.fusion),
            "grouping": _grouping(experiment),
        }
        return self.graph.add(call("stages.bundle:bundle", inputs, settings), "Bundle the model")


def _scored_on(layout: Layout) -> dict[str, Any]:
    return {"samples": layout.samples, "folds": [fold.key for fold in layout.tested]}


def _grouping(experiment: Experiment) -> dict[str, Any] | None:
    uses = {
        "normalised": experiment.corpus.normalise,
        "pooled": experiment.evaluation.unit == "group",
    }
    return {"column": experiment.corpus.group, **uses} if any(uses.values()) else None


def _portable(modality: ExtractorSettings) -> dict[str, Any]:
    """A model knows a table by its file name alone, wherever the corpus lay."""
    table = modality.model_dump(mode="json")
    if isinstance(modality, TableSettings):
        table["path"] = files.file_name(modality.path.replace("\\", "/"))
    return table
