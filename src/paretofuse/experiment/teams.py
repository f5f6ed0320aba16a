"""The stages that bring one fold's members together: share out, select, fuse."""

from functools import cached_property
from typing import Any

from paretofuse.experiment.code import identify
from paretofuse.experiment.graph import Graph, Key, call
from paretofuse.experiment.layout import Layout, PlannedFold
from paretofuse.experiment.members import PlannedMember
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion.catalog import MOST_MEMBERS_ENUMERATED, RULES, RuleSettings


class PlannedTeam:
    """A fold's members and their rule. A stage joins the graph only once it is asked for."""

    def __init__(
        self,
        graph: Graph,
        experiment: Experiment,
        layout: Layout,
        fold: PlannedFold,
        rule: RuleSettings,
    ) -> None:
        self._graph, self._experiment, self.layout, self.rule = graph, experiment, layout, rule
        self._seed = fold.seed(experiment.seed)
        self.members: list[PlannedMember] = []
        self.fold = fold
        if rule.overlap is not None:
            settings = {"overlap": rule.overlap, "seed": self._seed}
            share = call("stages.folds:overlapping_fold", {"fold": fold.key}, settings)
            self.fold = fold._replace(key=graph.add(share, "Share out the training set"))

    def searches(self) -> dict[str, dict[str, Key]]:
        return {member.name: member.searches for member in self.members}

    def out_of_fold(self) -> list[Key]:
        return [member.cross_fitted(self._graph) for member in self.members]

    def scheme(self, rule: RuleSettings | None = None) -> dict[str, Any]:
        """The settings of its rule, or of another in its place, as the stages take them."""
        rule = rule or self.rule
        arguments = rule.arguments() | ({"random_state": self._seed} if rule.seeded else {})
        return {"rule": rule.rule, "arguments": arguments, "timing": timing_of(self.rule)}

    @cached_property
    def selection(self) -> Key | None:
        if not self.rule.select:
            return None
        experiment, search = self._experiment, self._experiment.search
        rule = RULES.parse({"rule": self.rule.select_by}) if self.rule.select_by else self.rule
        scoring = {"metric": experiment.evaluation.metric, "unit": self.layout.unit}
        settings = self.scheme(rule) | scoring | {"search": None}
        n_subsets, searcher = 2 ** len(self.members), None
        if len(self.members) > MOST_MEMBERS_ENUMERATED:
            settings["search"] = search.budget() | {"seed": self._seed}
            n_subsets = search.population * search.generations
            searcher = identify((search.implementation,), search.libraries)
        inputs = {"fold": self.fold.key, "out_of_fold": self.out_of_fold()}
        fits = experiment.evaluation.inner_folds if rule.trained else 1
        return self._graph.add(
            call("stages.rehearsal:select_members", inputs, settings, uses=rule, identity=searcher),
            "Select members",
            self.fold.name,
            seconds=n_subsets * fits * rule.seconds(len(self.layout.corpus.labels)),
        )

    def fused(self) -> Key:
        rule = self.rule
        inputs = {
            "fold": self.fold.key,
            "members": [member.fitted for member in self.members],
            "out_of_fold": self.out_of_fold() if rule.trained and rule.overlap is None else [],
            "selection": self.selection,
        }
        return self._graph.add(
            call("stages.fusion:fuse", inputs, self.scheme(), uses=rule),
            f"Fuse by {rule.rule}",
            self.fold.name,
            seconds=rule.seconds(len(self.layout.corpus.labels)),
        )


def timing_of(rule: RuleSettings) -> dict[str, Any]:
    return {"over_time": rule.over_time, "per_window": rule.architecture == "cdt"}
