"""The interface through which stages and saved models treat every kind of target alike."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from paretofuse.fusion import temporal
from paretofuse.targets.metrics import Metric
from paretofuse.values import (
    Bundle,
    Dataset,
    Detector,
    Evaluation,
    FitResult,
    Floats,
    Fold,
    Ints,
    Profiles,
    Samples,
    Series,
    Timing,
)

if TYPE_CHECKING:  # planning loads this module, and must not load scikit-learn
    from paretofuse.fusion.base import Rule

Difference = tuple[float, list[float] | None]  # between two scores, and its 95% interval


class Fuser(NamedTuple):
    """A fusion rule, and the decision step that the target has tuned to follow it, if any."""

    rule: "Rule"
    detector: Detector | None = None


class HeldOut(NamedTuple):
    """One system's answers for the samples that count in its score, over all outer folds."""

    rows: Ints  # each sample is listed `n_repeats` times
    answers: Profiles
    n_repeats: int
    folds: list[Fold]
    fold_sizes: list[int]  # how many of the rows each fold tested, in turn


class OutputRows(NamedTuple):
    """The rows of a table of predictions, of which one input may have several."""

    inputs: Ints  # each row's place in the manifest, or among the inputs that a model was given
    first_samples: Ints  # where each row starts among the samples that were predicted
    columns: dict[str, Any]


class Target(ABC):
    """One kind of thing to predict: how it is split, decided, scored and written out.

    A target has no state. `Samples`, `Fold` and `Bundle` carry its name, and `TARGETS` finds it.
    """

    name: ClassVar[str]
    metrics: ClassVar[tuple[Metric, ...]]  # that tables show; the first is shown with its interval
    score_fields: ClassVar[tuple[str, ...]]  # the scores that summary.json gives for each system
    card_fields: ClassVar[tuple[str, ...]]  # those of `summary` that model.json has too
    sample_noun: ClassVar[str] = "sample"  # what is scored
    output_noun: ClassVar[str] = "sample"  # what a row of `predict` is
    fusion_step: ClassVar[str] = "Fuse by {rule}"  # as the progress display calls it
    trivial_system: ClassVar[str]  # what a report calls `trivial_answers`
    has_row_labels: ClassVar[bool] = True  # whether each row of the manifest is a labelled sample
    is_sequential: ClassVar[bool] = False  # whether a learner of sequences labels every step
    is_tuned: ClassVar[bool] = False  # whether `tune` learns something, even after a fixed rule
    refusals: ClassVar[dict[str, str]] = {}  # by command, why it cannot take such a model

    @abstractmethod
    def partition(self, labels: Ints, groups: Ints | None, n_parts: int) -> Ints:
        """Split samples into parts, stratified by label and with every group kept whole.

        Parameters
        ----------
        labels : array of shape (n_samples,)
            Each sample's class.
        groups : array of shape (n_samples,) or None
            Each sample's group.
        n_parts : int
            The number of parts.

        Returns
        -------
        array of shape (n_samples,)
            Each sample's part.
        """

    @abstractmethod
    def typical_rows(self, fold: Fold, most: int) -> Ints:
        """Return about `most` training rows that stand for all, on which to examine a model."""

    def fewest_steps(self, needed: int) -> int:
        """Return the length under which a sequence is missing for a member that needs so many."""
        return needed

    def model_inputs(self, model: Bundle, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
        """Return what a model's members read, given each modality's features of new inputs."""
        return datasets

    def tune(
        self, fuser: Fuser, series: Series, fold: Fold, rows: Ints, settings: dict[str, Any]
    ) -> Fuser:
        """Add a decision step to a fuser, given the members' answers for these training rows."""
        return fuser

    def tuned_weights(self, fusion: FitResult) -> Floats | None:
        """Return the weight that `tune` gave each classifier, if it gave any."""
        return None

    def decide(
        self, fuser: Fuser, series: Series, timing: Timing, times: Floats | None, rows: Ints
    ) -> Profiles:
        """Fuse the members' outputs into decisions. Training and prediction both call this.

        Parameters
        ----------
        fuser : Fuser
            The fitted rule, with whatever `tune` added.
        series : Series
            The members' outputs for the rows.
        timing : Timing
            How windows and members are combined over time.
        times : array or None
            The time of every sample, if the samples are frames.
        rows : array of int
            The samples to decide.

        Returns
        -------
        Profiles
            The fused scores and the decision for each row.
        """
        return temporal.apply(fuser.rule, series, timing)

    @abstractmethod
    def pool(self, answers: Profiles, units: Ints | None) -> tuple[Profiles, Ints]:
        """Give all samples of a unit one answer. Return the answers, and a sample of each unit."""

    @abstractmethod
    def trivial_answers(self, fold: Fold, rows: Ints) -> Profiles:
        """Return the best answers for the test rows that use only these training rows' labels."""

    @abstractmethod
    def scores(self, samples: Samples, held_out: HeldOut) -> dict[str, Any]:
        """Score one system's held-out outputs.

        Parameters
        ----------
        samples : Samples
            The labels and groups of the whole corpus.
        held_out : HeldOut
            The system's outputs over all outer folds.

        Returns
        -------
        dict
            Each metric as NAME, its 95% interval over groups as NAME_interval, and each group's
            scores under "groups".
        """

    @abstractmethod
    def difference(
        self, samples: Samples, first: Evaluation, second: Evaluation, metric: str
    ) -> Difference:
        """Return the second system's score minus the first's, paired group by group."""

    @abstractmethod
    def held_out_rows(self, model: Bundle, samples: Samples, tested: Evaluation) -> OutputRows:
        """Return the truth and the held-out predictions, as predictions.csv has them."""

    @abstractmethod
    def predicted_rows(
        self, model: Bundle, datasets: dict[str, Dataset], answers: Profiles
    ) -> OutputRows:
        """Return a model's answers for new inputs, as `predict` gives them."""

    @abstractmethod
    def summary(
        self,
        model: Bundle,
        scores: dict[str, Any],
        weights: dict[str, float] | None,
        gaps: dict[str, float],
    ) -> dict[str, Any]:
        """Return this target's own fields of summary.json."""

    def gap_notices(self, gaps: dict[str, float]) -> list[str]:
        """Explain `PlannedSamples.gaps` to a reader of the scores."""
        return []

    def fields(self, scores: dict[str, Any]) -> dict[str, Any]:
        """Return those of a system's scores that summary.json gives."""
        return {name: scores[name] for name in self.score_fields if name in scores}


def evenly_spaced(rows: Ints, most: int) -> Ints:
    """Return up to `most` of these rows, taken at even intervals and then sorted."""
    count = min(most, len(rows))
    return np.sort(rows[np.arange(count) * len(rows) // count])
