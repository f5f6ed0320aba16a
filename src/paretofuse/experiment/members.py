"""The stages of one member in one fold: reduce, select, design, fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from paretofuse.evolution.catalog import SearchSettings
from paretofuse.experiment.graph import Call, Graph, Key, call
from paretofuse.experiment.layout import Layout, PlannedFold
from paretofuse.experiment.schema import Experiment
from paretofuse.learners.catalog import LearnerSettings
from paretofuse.learners.network_settings import EnsembleSettings

STEPS_PER_SEQUENCE = 100  # what a learner's estimate of its time assumes


class PlannedMember(NamedTuple):
    name: str
    fold: str
    fitted: Key
    searches: dict[str, Key]  # "selection" and "design", if it has them
    refits: Call
    refit_seconds: float
    modalities: list[str]

    def cross_fitted(self, graph: Graph) -> Key:
        """Its out-of-fold profiles, which join the graph only if something needs them."""
        return graph.add(
            self.refits, f"Cross-fit {self.name}", self.fold, seconds=self.refit_seconds
        )


@dataclass(frozen=True)
class MemberSpec:
    """All that decides a member's stages, and no more, so that cells can share their planning."""

    name: str
    member: LearnerSettings
    datasets: list[Key]
    widths: list[int]
    n_samples: int
    inner_folds: int
    seed: int | None
    search: SearchSettings | None
    metric: str | None
    stepwise: bool

    @classmethod
    def of(cls, name: str, member: LearnerSettings, experiment: Experiment, layout: Layout) -> Self:
        searched, stepwise = member.searched, bool(experiment.events) and member.stepwise
        return cls(
            name,
            member,
            [layout.inputs[modality] for modality in member.inputs],
            [experiment.modalities[modality].typical_width() for modality in member.inputs],
            layout.corpus.n_rows // (STEPS_PER_SEQUENCE if stepwise else 1),
            experiment.evaluation.inner_folds,
            experiment.seed if searched or member.seeded or member.reducer != "pca" else None,
            experiment.search if searched else None,
            experiment.evaluation.metric if searched else None,
            stepwise,
        )

    def plan(self, graph: Graph, fold: PlannedFold) -> PlannedMember:
        if self.seed is None or not fold.repeat:
            return self._plan(graph, fold)
        return replace(self, seed=fold.seed(self.seed))._plan(graph, fold)

    def _plan(self, graph: Graph, fold: PlannedFold) -> PlannedMember:
        member = self.member
        reduced = () if member.takes == "images" else range(len(member.inputs))
        data = {
            "fold": fold.key,
            "datasets": self.datasets,
            "reductions": [self._reduce(graph, fold, place) for place in reduced],
        }
        searches = {}
        if member.select == "distil":
            searches["selection"] = self._distil(graph, fold, data)
        elif member.select:
            searches["selection"] = self._select(graph, fold, data)
        if isinstance(member, EnsembleSettings):
            searches["design"] = self._design(graph, fold, member, data | searches)
        data |= searches
        fit = call("stages.members:fit_member", data, self._settings, uses=member)
        refits = call("stages.members:out_of_fold_profiles", data, self._settings, uses=member)
        seconds = member.seconds(self.n_samples, self._width)
        fitted = graph.add(fit, f"Train {self.name}", fold.name, seconds=seconds)
        return PlannedMember(
            self.name, fold.name, fitted, searches, refits, seconds * self._refits, member.inputs
        )

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "learner": self.member.learner,
            "framing": self.member.framing(),
        }
        seed = {"random_state": self.seed} if self.member.seeded else {}
        stepwise = {"stepwise": True} if self.stepwise else {}
        if isinstance(self.member, EnsembleSettings):
            settings["min_score"] = self.member.min_score
        return settings | {"arguments": self.member.arguments() | seed | stepwise}

    @cached_property
    def _width(self) -> int:
        return sum(self.member.components or width for width in self.widths)

    @property
    def _refits(self) -> int:
        """The inner splits' training sets, counted in whole ones."""
        return self.inner_folds - 1

    def _reduce(self, graph: Graph, fold: PlannedFold, place: int) -> Key:
        modality, components = self.member.inputs[place], self.member.components
        inputs = {"fold": fold.key, "dataset": self.datasets[place]}
        settings: dict[str, Any] = {"components": components}
        settings["of_steps"] = self.member.framing() is not None
        online = 0.0
        if self.member.reducer != "pca":
            online = 0.5 * (1 + self.inner_folds)
            settings |= {"method": self.member.reducer, "seed": self.seed}
        return graph.add(
            call("stages.reduce:reduce", inputs, settings),
            f"Reduce {modality}" if components else f"Standardise {modality}",
            fold.name,
            seconds=(5e-7 if components else 3e-8) * self.n_samples * self.widths[place] + online,
        )

    def _select(self, graph: Graph, fold: PlannedFold, data: dict[str, Any]) -> Key:
        search = self.search
        assert search
        wrapper: dict[str, Any] = {"learner": search.learner}
        if search.learner == "mlp":
            wrapper |= {"hidden": search.hidden, "epochs": search.epochs, "rate": search.rate}
        if search.params:
            wrapper["params"] = search.params
        fitness = self._fitness("of_subsets", data, wrapper)
        inputs = {"fold": data["fold"], "reductions": data["reductions"]}
        rows = search.population * search.generations * self.n_samples * self._refits
        return graph.add(
            self._driver("select", fitness, inputs),
            f"Select features for {self.name}",
            fold.name,
            seconds=1e-7 * rows * (self._width / 3 + 25),
            fitness=fitness,
        )

    def _distil(self, graph: Graph, fold: PlannedFold, data: dict[str, Any]) -> Key:
        search = self.search
        assert search
        settings = search.budget() | {"max_share": search.max_share, "seed": self.seed}
        kept = min(search.max_share * self._width, self.n_samples)
        return graph.add(
            call("stages.distillation:select", dict(data), settings, uses=search),
            f"Select features for {self.name}",
            fold.name,
            seconds=(1 + self.inner_folds)
            * search.population
            * search.generations
            * (2e-4 + 1e-8 * kept**2),
        )

    def _design(
        self, graph: Graph, fold: PlannedFold, member: EnsembleSettings, data: dict[str, Any]
    ) -> Key:
        training = {"epochs": member.epochs[1], "rate": member.rate}
        fitness = self._fitness("of_designs", data, training)
        n_widths = member.hidden[1] - member.hidden[0] + 1
        return graph.add(
            self._driver("design", fitness, {}, hidden=member.hidden, epochs=member.epochs),
            f"Design networks for {self.name}",
            fold.name,
            seconds=2e-7 * n_widths * member.epochs[1] * self.n_samples * self._refits,
            fitness=fitness,
        )

    def _fitness(self, function: str, data: dict[str, Any], settings: dict[str, Any]) -> Call:
        scoring = {"metric": self.metric, "seed": self.seed}
        return call(f"stages.fitness:{function}", dict(data), settings | scoring)

    def _driver(
        self, function: str, fitness: Call, inputs: dict[str, Any], **settings: Any
    ) -> Call:
        search = self.search
        assert search
        settings |= search.budget() | {"seed": self.seed}
        address = f"stages.searches:{function}"
        return call(address, inputs, settings, uses=search, identity=fitness.key)
