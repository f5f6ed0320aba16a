"""An experiment's data and folds, on which any team of members can be planned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from paretofuse.errors import InputError, Problems
from paretofuse.experiment.corpus import Corpus
from paretofuse.experiment.graph import Key, call
from paretofuse.experiment.recordings import Recordings, timekeepers
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.sources import Sources
from paretofuse.features.catalog import ClipSettings, ExtractorSettings, TableSettings
from paretofuse.store import digests

T = TypeVar("T")

SEED_STRIDE = 1_000_003  # so that a repeat is not simply the next seed


class PlannedFold(NamedTuple):
    key: Key
    name: str
    repeat: int = 0

    def seed(self, base: int) -> int:
        """Each repeat has a seed of its own, for its outer folds may be the same."""
        return (base + self.repeat * SEED_STRIDE) % 2**32


@dataclass(frozen=True)
class Layout:
    corpus: Corpus
    samples: Key
    datasets: dict[str, Key]
    inputs: dict[str, Key]  # what the members read: the datasets, perhaps normalised or in frames
    tested: list[PlannedFold]
    final: PlannedFold
    question: str  # equal where the samples, their labels and the outer folds are
    unit: str  # what counts once in a score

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
        folds = experiment.evaluation.model_dump(exclude={"metric"})
        identity = (experiment.corpus, experiment.modalities, list(experiment.used), folds)
        labelling = experiment.events and experiment.events.labelling()
        return self._once((identity, labelling), lambda: self._lay_out(experiment))

    def width(self, experiment: Experiment, name: str) -> int:
        """A table's number of features, for which it is read, or else the extractor's estimate."""
        modality = experiment.modalities[name]
        if not isinstance(modality, TableSettings):
            return modality.typical_width()
        read = self._graph.stages[self.of(experiment).datasets[name]].call
        return self._once(read.key, lambda: len(self._sources.table(read).names))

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
        source, events = (experiment.corpus, list(clips.values())), experiment.events
        corpus = self._once(source, lambda: self._sources.corpus(*source))
        if events:
            annotate = partial(Recordings.of, corpus, events)
            corpus = self._once((source, events.labelling()), annotate)
        needed = {
            f"modalities.{name}.column": clips[name] for name in experiment.used if name in clips
        }
        absent = corpus.manifest.absent_columns(needed)
        problems = Problems([*absent, *corpus.problems(experiment.evaluation)])

        def planned(modalities: dict[str, ExtractorSettings]) -> dict[str, Key]:
            keys = {}
            for name, modality in {} if absent else modalities.items():
                with problems.gathered():
                    plan = partial(self._sources.dataset, name, modality, corpus)
                    keys[name] = self._once((source, modality), plan)
            return keys

        datasets = planned(experiment.used)
        lengths = planned(timekeepers(experiment.modalities, corpus)) if events else {}
        problems.raise_any()

        columns: dict[str, Any] = {"labels": corpus.labels, "groups": corpus.units}
        columns["parts"] = corpus.parts
        columns["memberships"] = corpus.votes and corpus.votes.memberships(corpus.labels)
        encode = call("stages.folds:encode_samples", given=columns, identity=columns)
        samples = self._graph.add(encode, "Read labels")
        inputs = datasets
        if experiment.corpus.normalise:
            inputs = {
                name: self._graph.add(
                    call("model.groups:normalise", {"samples": samples, "dataset": key}),
                    f"Normalise {name}",
                )
                for name, key in datasets.items()
            }
        if isinstance(corpus, Recordings):
            samples, inputs = corpus.in_frames(self._graph, samples, lengths, datasets)
        tested, final = self._folds(experiment, corpus, samples)
        # Fuzzy labels change what is learned, not what is asked.
        labels = samples if events else corpus.labels
        asked = [corpus.manifest.ids, labels, corpus.units, corpus.parts]
        unit = experiment.evaluation.unit
        question = digests.of_json([asked, [fold.name for fold in tested], unit])
        return Layout(corpus, samples, datasets, inputs, tested, final, question, unit)

    def _folds(
        self, experiment: Experiment, corpus: Corpus, samples: Key
    ) -> tuple[list[PlannedFold], PlannedFold]:
        evaluation = experiment.evaluation

        def fold(name: str, function: str, repeat: int = 0, /, **settings: Any) -> PlannedFold:
            settings["inner_folds"] = evaluation.inner_folds
            if repeat:
                name, settings["repeat"] = f"{name}, repeat {repeat + 1}", repeat
            split = call(f"stages.folds:{function}", {"samples": samples}, settings)
            return PlannedFold(self._graph.add(split, "Split into folds"), name, repeat)

        repeats = range(evaluation.repeats)
        if experiment.corpus.split:  # the model that is scored first is the one that is deployed
            tested = [fold("official split", "official_split", repeat) for repeat in repeats]
            return tested, tested[0]._replace(name="final model") if tested[1:] else tested[0]
        if corpus.parts:
            parts = sorted(set(corpus.parts))
            tested = [fold(f"fold {p}", "given_fold", r, name=p) for r in repeats for p in parts]
        else:
            n_folds = corpus.n_folds(evaluation.outer_folds)
            tested = [
                fold(f"fold {number}", "computed_fold", repeat, number=number, n_folds=n_folds)
                for repeat in repeats
                for number in range(1, n_folds + 1)
            ]
        return tested, fold("final model", "final_fold")
