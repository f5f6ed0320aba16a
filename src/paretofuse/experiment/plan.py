"""Compiling an experiment: its folds, what it is compared with, and its deployable model."""

from dataclasses import dataclass
from typing import Any

from paretofuse.experiment.graph import Key, call, keys_in
from paretofuse.experiment.layout import Layout, Layouts, PlannedFold
from paretofuse.experiment.members import MemberSpec, PlannedMember
from paretofuse.experiment.recipes import RECIPES
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.sources import Sources
from paretofuse.features.catalog import ExtractorSettings, TableSettings
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS, LearnerSettings
from paretofuse.store import files

Team = dict[str, LearnerSettings]


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    layout: Layout
    results: dict[str, Any]  # the keys of what a report shows, nested by role

    @property
    def targets(self) -> list[Key]:
        return list(keys_in(self.results))


class Planner:
    """Adds experiments to one graph, in which equal stages appear once."""

    def __init__(self, sources: Sources) -> None:
        self.graph, self.layout = sources.graph, Layouts(sources).of
        self._members: dict[str, dict[Key, PlannedMember]] = {}

    def plan(
        self,
        experiment: Experiment,
        by_fold: list[Experiment] | None = None,
        reference: Experiment | None = None,
    ) -> Plan:
        """A sweep scores another experiment in each fold, and takes its baselines from a third."""
        layout = self.layout(experiment)
        scored = by_fold or [experiment] * len(layout.tested)
        searches = {
            fold.name: {member.name: member.searches for member in self.teams(each, [fold])[0]}
            for each, fold in (*self._with_folds(scored), (experiment, layout.final))
        }
        datasets = self.layout(reference or experiment).datasets
        results = {
            "samples": layout.samples,
            "headline": self.score(scored),
            "searches": searches,
            **self._baselines(reference or experiment),
            "members": {} if by_fold else self._each_alone(experiment, experiment.team),
            "absent": self.graph.add(
                call("stages.bundle:absent_rows", {"datasets": datasets}), "Count modalities"
            ),
            "model": self._bundle(experiment),
        }
        return Plan(experiment, layout, results)

    def teams(
        self, experiment: Experiment, folds: list[PlannedFold], team: Team | None = None
    ) -> list[list[PlannedMember]]:
        """For each fold, the experiment's members, or those of another team on its data."""
        layout = self.layout(experiment)
        teams: list[list[PlannedMember]] = [[] for _ in folds]
        for name, member in (team or experiment.team).items():
            spec = MemberSpec.of(name, member, experiment, layout)
            known = self._members.setdefault(repr(spec), {})
            for fold, members in zip(folds, teams, strict=True):
                if fold.key not in known:
                    known[fold.key] = spec.plan(self.graph, fold)
                members.append(known[fold.key])
        return teams

    def score(self, by_fold: list[Experiment]) -> Key:
        """The pooled score of one experiment for each outer fold."""
        fusions = [
            self._fuse(each, fold, each.team, each.fusion)
            for each, fold in self._with_folds(by_fold)
        ]
        return self._evaluate(self.layout(by_fold[0]), fusions)

    def _with_folds(self, by_fold: list[Experiment]) -> list[tuple[Experiment, PlannedFold]]:
        return [(each, self.layout(each).tested[place]) for place, each in enumerate(by_fold)]

    def _fuse(
        self, experiment: Experiment, fold: PlannedFold, team: Team, rule: RuleSettings
    ) -> Key:
        (members,) = self.teams(experiment, [fold], team)
        inputs = {
            "fold": fold.key,
            "members": [member.fitted for member in members],
            "out_of_fold": [member.cross_fitted(self.graph) for member in members if rule.trained],
        }
        settings = {"rule": rule.rule, "arguments": rule.arguments()}
        fusion = call("stages.fusion:fuse", inputs, settings, uses=rule)
        seconds = rule.seconds(len(self.layout(experiment).corpus.labels))
        return self.graph.add(fusion, f"Fuse by {rule.rule}", fold.name, seconds=seconds)

    def _baselines(self, experiment: Experiment) -> dict[str, Any]:
        layout, recipe = self.layout(experiment), RECIPES["baseline"]
        kinds = {name: modality.kind for name, modality in experiment.used.items()}
        team = {name: LEARNERS.parse(table) for name, table in recipe.members(kinds).items()}
        rule = RULES.parse({"rule": recipe.rule})
        fusions = [self._fuse(experiment, fold, team, rule) for fold in layout.tested]
        majority = call("stages.scores:evaluate_majority", _scored_on(layout))
        return {
            "baseline": self._evaluate(layout, fusions),
            "modalities": self._each_alone(experiment, team),
            "majority": self.graph.add(majority, "Score"),
        }

    def _each_alone(self, experiment: Experiment, team: Team) -> dict[str, Key]:
        layout = self.layout(experiment)
        by_member = zip(*self.teams(experiment, layout.tested, team), strict=True)
        return {
            folds[0].name: self._evaluate(layout, [member.fitted for member in folds])
            for folds in by_member
        }

    def _evaluate(self, layout: Layout, systems: list[Key]) -> Key:
        evaluate = call("stages.scores:evaluate", _scored_on(layout) | {"systems": systems})
        return self.graph.add(evaluate, "Score", seconds=0.03)

    def _bundle(self, experiment: Experiment) -> Key:
        layout = self.layout(experiment)
        inputs = {
            "samples": layout.samples,
            "datasets": layout.datasets,
            "members": {m.name: m.fitted for m in self.teams(experiment, [layout.final])[0]},
            "fusion": self._fuse(experiment, layout.final, experiment.team, experiment.fusion),
        }
        settings = {
            "modalities": {name: _portable(each) for name, each in experiment.used.items()},
            "inputs": {name: member.inputs for name, member in experiment.team.items()},
        }
        return self.graph.add(call("stages.bundle:bundle", inputs, settings), "Bundle the model")


def _scored_on(layout: Layout) -> dict[str, Any]:
    return {"samples": layout.samples, "folds": [fold.key for fold in layout.tested]}


def _portable(modality: ExtractorSettings) -> dict[str, Any]:
    """A model knows a table by its file name alone, wherever the corpus lay."""
    table = modality.model_dump(mode="json")
    if isinstance(modality, TableSettings):
        table["path"] = files.file_name(modality.path.replace("\\", "/"))
    return table
