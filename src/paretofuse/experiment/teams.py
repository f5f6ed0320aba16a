"""The stages that bring one fold's members together: share out, select, fuse."""

from functools import cached_property
from typing import Any

from paretofuse.experiment.code import identify
from paretofuse.experiment.graph import Graph, Key, call
from paretofuse.experiment.layout import Layout, PlannedFold
from paretofuse.experiment.members import PlannedMember
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion.catalog import MOST_MEMBERS_ENUMERATED, RULES, RuleSettings

CLIPS_TIMED = 5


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
        # The final model's members, so that a team costs the same in every fold.
        self.timed: list[PlannedMember] = []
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
        arguments |= {"metric": self._experiment.evaluation.metric} if rule.takes_metric else {}
        scheme = {"rule": rule.rule, "arguments": arguments, "timing": timing_of(self.rule)}
        if events := self._experiment.events:
            scheme["events"] = events.detection(rule.rule, self._experiment.evaluation.metric)
        return scheme

    def alone(self, member: PlannedMember) -> Key:
        """One member's answers. Those for frames mean little until they are made into events."""
        if not self._experiment.events:
            return member.fitted
        average = RULES.parse({"rule": "average"})
        solo = PlannedTeam(self._graph, self._experiment, self.layout, self.fold, average)
        solo.members.append(member)
        return solo.fused()

    @cached_property
    def selection(self) -> Key | None:
        if not self.rule.selects:
            return None
        experiment, search = self._experiment, self._experiment.search
        rule = RULES.parse({"rule": self.rule.select_by}) if self.rule.select_by else self.rule
        scoring = {"metric": experiment.evaluation.metric, "unit": self.layout.unit}
        settings = self.scheme(rule) | scoring | {"search": None, "budget": self.rule.budget}
        n_subsets, searcher = 2 ** len(self.members), None
        if len(self.members) > MOST_MEMBERS_ENUMERATED:
            settings["search"] = search.budget() | {"seed": self._seed}
            n_subsets = search.population * search.generations
            searcher = identify((search.implementation,), search.libraries)
        inputs: dict[str, Any] = {"fold": self.fold.key, "out_of_fold": self.out_of_fold()}
        if self.rule.cost == "milliseconds":
            inputs["member_times"] = [*map(self._time_member, self.timed)]
            inputs["extraction_times"] = {
                name: self._time_extraction(name) for name in experiment.used
            }
            settings["inputs"] = [member.modalities for member in self.members]
        fits = experiment.evaluation.inner_folds if rule.trained else 1
        return self._graph.add(
            call("stages.rehearsal:select_members", inputs, settings, uses=rule, identity=searcher),
            "Select members",
            self.fold.name,
            seconds=n_subsets * fits * rule.seconds(self.layout.corpus.n_rows),
        )

    def fused(self) -> Key:
        rule, detects = self.rule, self._experiment.events is not None
        rehearsed = detects or (rule.trained and rule.overlap is None)
        inputs = {
            "fold": self.fold.key,
            "members": [member.fitted for member in self.members],
            "out_of_fold": self.out_of_fold() if rehearsed else [],
            "selection": self.selection,
        }
        return self._graph.add(
            call("stages.fusion:fuse", inputs, self.scheme(), uses=rule),
            "Detect events" if detects else f"Fuse by {rule.rule}",
            self.fold.name,
            seconds=rule.seconds(self.layout.corpus.n_rows),
        )

    def _time_member(self, member: PlannedMember) -> Key:
        datasets = [self.layout.inputs[name] for name in member.modalities]
        inputs = {"fold": self.layout.final.key, "member": member.fitted, "datasets": datasets}
        return self._graph.add(call("stages.costs:time_member", inputs), f"Time {member.name}")

    def _time_extraction(self, name: str) -> Key | None:
        """On the clips with the lowest digests, which more clips seldom change. A table is free."""
        *_, own = behind = self._graph.behind([self.layout.datasets[name]])
        listed = next((stage.call.given for stage in behind if stage.extractor), None)
        if not listed:
            return None
        modality = self._experiment.modalities[name]
        urls = {
            clip: url for clip, url in zip(listed["clips"], listed["urls"], strict=True) if clip
        }
        clips = sorted(urls)[:CLIPS_TIMED]
        timing = call(
            "stages.costs:time_extraction",
            settings=(own.extractor or own.call).settings,
            uses=modality,
            given={
                "urls": [urls[clip] for clip in clips],
                **(own.extractor.given if own.extractor else {}),
            },
            identity=clips,
        )
        return self._graph.add(
            timing, f"Time extracting {name}", seconds=6 * modality.seconds_per_clip
        )


def timing_of(rule: RuleSettings) -> dict[str, Any]:
    return {"over_time": rule.over_time, "per_window": rule.architecture == "cdt"}
