"""Planning what brings one fold's members together: choosing among them, and fusing them."""

from functools import cached_property

from paretofuse.engine.graph import Ref
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.pipeline.costs import plan_costs
from paretofuse.pipeline.folds import PlannedFold, plan_overlap
from paretofuse.pipeline.fusion import SchemeSettings, plan_fusion, scheme_settings
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.member_selection import plan_member_selection
from paretofuse.pipeline.members import PlannedMember
from paretofuse.values import FitResult, Front, Profiles


class PlannedEnsemble:
    """A fold's members and their rule. A stage joins the graph only once it is asked for."""

    def __init__(
        self, experiment: Experiment, layout: Layout, fold: PlannedFold, rule: RuleSettings
    ) -> None:
        self.experiment, self.layout, self.rule = experiment, layout, rule
        self._seed = fold.seed(experiment.seed)
        self.fold = fold
        if rule.overlap is not None:
            self.fold = plan_overlap(layout.graph, fold, rule.overlap, self._seed)
        self.members: list[PlannedMember] = []
        # The final model's members, so that an ensemble costs the same in every fold.
        self.timed: list[PlannedMember] = []

    def fitted(self) -> list[Ref[FitResult]]:
        return [member.fitted for member in self.members]

    def out_of_fold(self) -> list[Ref[Profiles]]:
        return [member.cross_fitted(self.layout.graph) for member in self.members]

    def fuser_inputs(self) -> list[Ref[Profiles]]:
        """Return the out-of-fold profiles if the fuser learns from them, and else none."""
        is_trained = self.rule.trained and self.rule.overlap is None
        return self.out_of_fold() if is_trained or self.layout.target.is_tuned else []

    def scheme(self, rule: RuleSettings | None = None) -> SchemeSettings:
        """Return the settings of its rule, or of another in its place, as the stages take them."""
        return scheme_settings(self.experiment, rule or self.rule, self.rule, self._seed)

    def alone(self, member: PlannedMember) -> Ref[FitResult]:
        """Return one member's answers, after the target's decision step if it has one."""
        if not self.layout.target.is_tuned:
            return member.fitted
        solo = PlannedEnsemble(
            self.experiment, self.layout, self.fold, RULES.parse({"rule": "average"})
        )
        solo.members.append(member)
        return solo.fused()

    @cached_property
    def selection(self) -> Ref[Front] | None:
        if not self.rule.selects:
            return None
        judge = RULES.parse({"rule": self.rule.select_by}) if self.rule.select_by else self.rule
        return plan_member_selection(
            self.experiment,
            self.layout,
            self.fold,
            self.out_of_fold(),
            judge,
            self.scheme(judge),
            self.rule.budget,
            plan_costs(self.layout, self.timed) if self.timed else None,
        )

    def fused(self) -> Ref[FitResult]:
        return plan_fusion(
            self.layout,
            self.fold,
            self.fitted(),
            self.fuser_inputs(),
            self.selection,
            self.rule,
            self.scheme(),
        )
