"""An experiment's data and folds, on which any team of members can be planned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from paretofuse.errors import InputError, Problems
from paretofuse.experiment.corpus import Corpus
from paretofuse.experiment.graph import Key, call
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.sources import Sources
from paretofuse.features.catalog import ClipSettings
from paretofuse.store import digests

T = TypeVar("T")


class PlannedFold(NamedTuple):
    key: Key
    name: str


@dataclass(frozen=True)
class Layout:
    corpus: Corpus
    samples: Key
    datasets: dict[str, Key]
    tested: list[PlannedFold]
    final: PlannedFold
    question: str  # equal where the samples, their labels and the outer folds are

    @property
    def folds(self) -> list[PlannedFold]:
        return list(dict.fromkeys([*self.tested, self.final]))


class Layouts:
    """Reads each manifest, and looks at each modality's files, once however many cells ask."""

    def __init__(self, sources: Sources) -> None:
        self._sources, self._graph = sources, sources.graph
        self._known: dict[str, Any] = {}

    def of(self, experiment: Experiment) -> Layout:
        """Raises one InputError with all that is wrong with the corpus and its files."""
        folds = experiment.evaluation.outer_folds, experiment.evaluation.inner_folds
        identity = (experiment.corpus, experiment.modalities, list(experiment.used), folds)
        return self._once(identity, lambda: self._lay_out(experiment))

    def _once(self, identity: object, make: Callable[[], T]) -> T:
        name = repr(identity)
        if name not in self._known:
            try:
                self._known[name] = make()
            except InputError as error:
                self._known[name] = error
        if isinstance(self._known[name], InputError):
            raise InputError(*self._known[name].args)
        return self._known[name]

    def _lay_out(self, experiment: Experiment) -> Layout:
        clips = {
            n: m.column for n, m in experiment.modalities.items() if isinstance(m, ClipSettings)
        }
        source = experiment.corpus, list(clips.values())
        corpus = self._once(source, lambda: self._sources.corpus(*source))
        needed = {
            f"modalities.{name}.column": clips[name] for name in experiment.used if name in clips
        }
        absent = corpus.manifest.absent_columns(needed)
        problems = Problems([*absent, *corpus.problems(experiment.evaluation.outer_folds)])
        datasets = {}
        for name, modality in {} if absent else experiment.used.items():
            with problems.gathered():
                plan = partial(self._sources.dataset, name, modality, corpus)
                datasets[name] = self._once((source, modality), plan)
        problems.raise_any()

        columns = {"labels": corpus.labels, "groups": corpus.groups, "parts": corpus.parts}
        encode = call("stages.folds:encode_samples", given=columns, identity=columns)
        samples = self._graph.add(encode, "Read labels")
        tested, final = self._folds(experiment, corpus, samples)
        question = digests.of_json([samples, corpus.manifest.ids, [fold.name for fold in tested]])
        return Layout(corpus, samples, datasets, tested, final, question)

    def _folds(
        self, experiment: Experiment, corpus: Corpus, samples: Key
    ) -> tuple[list[PlannedFold], PlannedFold]:
        def fold(name: str, function: str, /, **settings: Any) -> PlannedFold:
            settings["inner_folds"] = experiment.evaluation.inner_folds
            split = call(f"stages.folds:{function}", {"samples": samples}, settings)
            return PlannedFold(self._graph.add(split, "Split into folds"), name)

        if experiment.corpus.split:  # the model that is scored is the one that is deployed
            official = fold("official split", "official_split")
            return [official], official
        if corpus.parts:
            tested = [fold(f"fold {p}", "given_fold", name=p) for p in sorted(set(corpus.parts))]
        else:
            n_folds = corpus.n_folds(experiment.evaluation.outer_folds)
            tested = [
                fold(f"fold {number}", "computed_fold", number=number, n_folds=n_folds)
                for number in range(1, n_folds + 1)
            ]
        return tested, fold("final model", "final_fold")
