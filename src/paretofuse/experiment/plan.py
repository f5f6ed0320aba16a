"""Compiling an experiment: its folds, what it is compared with, and its deployable model."""

from dataclasses import dataclass
from typing import Any

from paretofuse.errors import Problems
from paretofuse.experiment.corpus import Corpus, read_corpus
from paretofuse.experiment.graph import Graph, Key, call, keys_in
from paretofuse.experiment.pipeline import Pipeline, PlannedMember
from paretofuse.experiment.recipes import RECIPES
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.sources import Sources
from paretofuse.features.catalog import ClipSettings, ExtractorSettings, TableSettings
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS, LearnerSettings
from paretofuse.store import files
from paretofuse.store.artifacts import Store


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    corpus: Corpus
    datasets: dict[str, Key]
    n_folds: int
    results: dict[str, Any]  # the keys of what a report shows, nested by role

    @property
    def targets(self) -> list[Key]:
        return list(keys_in(self.results))


@dataclass(frozen=True)
class Layout:
    """An experiment's data and folds, on which any team of members can be planned."""

    corpus: Corpus
    samples: Key
    datasets: dict[str, Key]
    tested: list[Pipeline]
    final: Pipeline


class Planner:
    """Adds experiments to one graph, in which equal stages appear once."""

    def __init__(self, store: Store, experiment_url: str) -> None:
        self.graph = Graph()
        self._url = experiment_url
        self._sources = Sources(self.graph, store, experiment_url)

    def plan(self, experiment: Experiment) -> Plan:
        layout, team = self.layout(experiment), experiment.team()
        results = {
            "samples": layout.samples,
            "headline": self._score(layout, self._fusions(layout, team, experiment.fusion)),
            "comparisons": self._comparisons(layout, experiment),
            "searches": {
                pipeline.fold_name: {m.name: m.searches for m in _members(pipeline, team)}
                for pipeline in (*layout.tested, layout.final)
            },
            "absent": self.graph.add(
                call("stages.bundle:absent_rows", {"datasets": layout.datasets}), "Count modalities"
            ),
            "model": self._bundle(layout, experiment),
        }
        return Plan(experiment, layout.corpus, layout.datasets, len(layout.tested), results)

    def layout(self, experiment: Experiment) -> Layout:
        """Raises one InputError with all that is wrong with the corpus and its files."""
        used = experiment.used()
        file_columns = {
            f"modalities.{name}.column": modality.column
            for name, modality in used.items()
            if isinstance(modality, ClipSettings)
        }
        corpus = read_corpus(experiment.corpus, self._url, file_columns)
        problems = Problems(corpus.problems(experiment.evaluation.outer_folds))
        datasets = {}
        for name, modality in used.items():
            with problems.gathered():
                datasets[name] = self._sources.dataset(name, modality, corpus)
        problems.raise_any()

        columns = {"labels": corpus.labels, "groups": corpus.groups, "parts": corpus.parts}
        encode = call("stages.folds:encode_samples", given=columns, identity=columns)
        samples = self.graph.add(encode, "Read labels")

        def pipeline(name: str, function: str, /, **settings: Any) -> Pipeline:
            settings["inner_folds"] = experiment.evaluation.inner_folds
            split = call(f"stages.folds:{function}", {"samples": samples}, settings)
            fold = self.graph.add(split, "Split into folds")
            return Pipeline(self.graph, experiment, datasets, len(corpus.labels), fold, name)

        if experiment.corpus.split:  # the model that is scored is the one that is deployed
            official = pipeline("official split", "official_split")
            return Layout(corpus, samples, datasets, [official], official)
        if corpus.parts:
            tested = [
                pipeline(f"fold {p}", "given_fold", name=p) for p in sorted(set(corpus.parts))
            ]
        else:
            n_folds = corpus.n_folds(experiment.evaluation.outer_folds)
            tested = [
                pipeline(f"fold {number}", "computed_fold", number=number, n_folds=n_folds)
                for number in range(1, n_folds + 1)
            ]
        return Layout(corpus, samples, datasets, tested, pipeline("final model", "final_fold"))

    def _comparisons(self, layout: Layout, experiment: Experiment) -> dict[str, Any]:
        recipe = RECIPES["baseline"]
        kinds = {name: modality.kind for name, modality in experiment.used().items()}
        plain = {name: LEARNERS.parse(table) for name, table in recipe.members(kinds).items()}
        rule = RULES.parse({"rule": recipe.rule})
        majority = call("stages.scores:evaluate_majority", _scored_on(layout))
        return {
            "baseline": self._score(layout, self._fusions(layout, plain, rule)),
            "modalities": self._each_alone(layout, plain),
            "members": self._each_alone(layout, experiment.team()),
            "majority": self.graph.add(majority, "Score"),
        }

    def _fusions(
        self, layout: Layout, team: dict[str, LearnerSettings], rule: RuleSettings
    ) -> list[Key]:
        return [pipeline.fuse(_members(pipeline, team), rule) for pipeline in layout.tested]

    def _each_alone(self, layout: Layout, team: dict[str, LearnerSettings]) -> dict[str, Key]:
        return {
            name: self._score(layout, [fold.member(name, member).fitted for fold in layout.tested])
            for name, member in team.items()
        }

    def _score(self, layout: Layout, systems: list[Key]) -> Key:
        evaluate = call("stages.scores:evaluate", _scored_on(layout) | {"systems": systems})
        return self.graph.add(evaluate, "Score", seconds=0.03)

    def _bundle(self, layout: Layout, experiment: Experiment) -> Key:
        team = experiment.team()
        members = _members(layout.final, team)
        inputs = {
            "samples": layout.samples,
            "datasets": layout.datasets,
            "members": {member.name: member.fitted for member in members},
            "fusion": layout.final.fuse(members, experiment.fusion),
        }
        settings = {
            "modalities": {name: _portable(each) for name, each in experiment.used().items()},
            "inputs": {name: member.inputs for name, member in team.items()},
        }
        return self.graph.add(call("stages.bundle:bundle", inputs, settings), "Bundle the model")


def _members(pipeline: Pipeline, team: dict[str, LearnerSettings]) -> list[PlannedMember]:
    return [pipeline.member(name, member) for name, member in team.items()]


def _scored_on(layout: Layout) -> dict[str, Any]:
    return {"samples": layout.samples, "folds": [pipeline.fold for pipeline in layout.tested]}


def _portable(modality: ExtractorSettings) -> dict[str, Any]:
    """A model knows a table by its file name alone, wherever the corpus lay."""
    table = modality.model_dump(mode="json")
    if isinstance(modality, TableSettings):
        table["path"] = files.file_name(modality.path.replace("\\", "/"))
    return table
