"""The stages of one fold: reduce, select, design, fit the members, fuse."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from paretofuse.experiment.graph import Call, Graph, Key, call
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion.catalog import RuleSettings
from paretofuse.learners.catalog import EnsembleSettings, LearnerSettings


class PlannedMember(NamedTuple):
    name: str
    fitted: Key
    searches: dict[str, Key]  # "selection" and "design", if it has them
    refits: Call  # added to the graph only if something needs out-of-fold profiles
    seconds: float


@dataclass(frozen=True)
class Pipeline:
    graph: Graph
    experiment: Experiment
    datasets: dict[str, Key]
    n_samples: int
    fold: Key
    fold_name: str

    def member(self, name: str, member: LearnerSettings) -> PlannedMember:
        reduced = member.inputs if member.takes == "vectors" else []
        data = {
            "fold": self.fold,
            "datasets": [self.datasets[modality] for modality in member.inputs],
            "reductions": [self._reduce(modality, member.components) for modality in reduced],
        }
        width = sum(member.components or self._width(modality) for modality in member.inputs)
        settings: dict[str, Any] = {"learner": member.learner, "arguments": member.arguments()}
        if member.seeded:
            settings["arguments"]["random_state"] = self.experiment.seed
        searches = {}
        if member.select:
            searches["selection"] = self._select(name, data, width)
        if isinstance(member, EnsembleSettings):
            searches["design"] = self._design(name, member, data | searches)
            settings["min_score"] = member.min_score

        fit, refits = (
            call(f"stages.members:{function}", data | searches, settings, uses=member)
            for function in ("fit_member", "out_of_fold_profiles")
        )
        seconds = member.seconds(self.n_samples, width)
        fitted = self.graph.add(fit, f"Train {name}", self.fold_name, seconds=seconds)
        return PlannedMember(name, fitted, searches, refits, seconds)

    def out_of_fold(self, member: PlannedMember) -> Key:
        seconds = member.seconds * (self.experiment.evaluation.inner_folds - 1)
        step = f"Cross-fit {member.name}"
        return self.graph.add(member.refits, step, self.fold_name, seconds=seconds)

    def fuse(self, members: list[PlannedMember], rule: RuleSettings) -> Key:
        inputs = {
            "fold": self.fold,
            "members": [member.fitted for member in members],
            "out_of_fold": [self.out_of_fold(member) for member in members if rule.trained],
        }
        settings = {"rule": rule.rule, "arguments": rule.arguments()}
        fusion = call("stages.fusion:fuse", inputs, settings, uses=rule)
        seconds = 3e-7 * self.n_samples**2 if rule.trained else 0.005
        return self.graph.add(fusion, f"Fuse by {rule.rule}", self.fold_name, seconds=seconds)

    def _reduce(self, modality: str, components: int | None) -> Key:
        inputs = {"fold": self.fold, "dataset": self.datasets[modality]}
        return self.graph.add(
            call("stages.reduce:reduce", inputs, {"components": components}),
            f"Reduce {modality}" if components else f"Standardise {modality}",
            self.fold_name,
            seconds=(5e-7 if components else 3e-8) * self.n_samples * self._width(modality),
        )

    def _select(self, name: str, data: dict[str, Any], width: int) -> Key:
        search = self.experiment.search
        wrapper: dict[str, Any] = {"learner": search.learner}
        if search.learner == "mlp":
            wrapper |= {"hidden": search.hidden, "epochs": search.epochs, "rate": search.rate}
        rows = self.n_samples * (self.experiment.evaluation.inner_folds - 1)
        return self._search(
            f"Select features for {name}",
            "select",
            call("stages.fitness:of_subsets", data, wrapper | self._scoring()),
            inputs={"fold": data["fold"], "reductions": data["reductions"]},
            settings={},
            seconds=1e-7 * search.population * search.generations * rows * (width / 3 + 25),
        )

    def _design(self, name: str, member: EnsembleSettings, data: dict[str, Any]) -> Key:
        training = {"epochs": member.epochs[1], "rate": member.rate}
        widths = member.hidden[1] - member.hidden[0] + 1
        return self._search(
            f"Design networks for {name}",
            "design",
            call("stages.fitness:of_designs", data, training | self._scoring()),
            inputs={},
            settings={"hidden": member.hidden, "epochs": member.epochs},
            seconds=4e-7 * widths * member.epochs[1] * self.n_samples,
        )

    def _search(
        self,
        step: str,
        function: str,
        fitness: Call,
        inputs: dict[str, Any],
        settings: dict[str, Any],
        seconds: float,
    ) -> Key:
        search = self.experiment.search
        settings = settings | {
            "algorithm": search.algorithm,
            "arguments": search.arguments(),
            "generations": search.generations,
            "seed": self.experiment.seed,
        }
        what = call(
            f"stages.searches:{function}", inputs, settings, uses=search, identity=fitness.key
        )
        return self.graph.add(what, step, self.fold_name, seconds=seconds, fitness=fitness)

    def _scoring(self) -> dict[str, Any]:
        return {"metric": self.experiment.evaluation.metric, "seed": self.experiment.seed}

    def _width(self, modality: str) -> int:
        return self.experiment.modalities[modality].typical_width()
