"""The parts of a report that depend on what is predicted. Each target has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import ClassVar

from paretofuse.report.content import Section, Table
from paretofuse.results.result import Result


class TargetReport(ABC):
    """The sentences and sections about one result that depend on what was predicted."""

    held_out: ClassVar[str] = "samples"  # what a fold holds out, if the corpus has no groups
    pooled_over: ClassVar[str] = "all test data"
    metric_prefix: ClassVar[str] = ""  # says what a metric counts, if that is not the samples
    limit: ClassVar[str]  # what the model card warns of

    def __init__(self, result: Result) -> None:
        self.result = result

    @property
    @abstractmethod
    def chance(self) -> float:
        """The best score that can be expected without looking at the samples."""

    @abstractmethod
    def claim(self) -> str:
        """Say what the model achieves, to follow "On speakers that it had never seen, "."""

    def lead_sections(self) -> list[Section]:
        """Return the sections that come straight after the answer."""
        return []

    def terminal_tables(self) -> list[Table]:
        """Return the tables that the terminal shows below the scores."""
        return []

    @abstractmethod
    def overview_section(self) -> Section:
        """Return the figure of the predictions against the truth."""

    @abstractmethod
    def breakdown_section(self) -> Section:
        """Return the scores in detail, which the model card shows too."""

    @abstractmethod
    def worst_errors(self) -> tuple[str, Table]:
        """Return a sentence about the worst errors, and their table."""

    @abstractmethod
    def task_sentence(self, whose: str) -> str:
        """Open the methods paragraph. `whose` is a phrase such as " from 10 speakers"."""

    def decision_sentences(self) -> Iterable[str]:
        """Describe, for the methods paragraph, what follows the fusion rule."""
        return ()

    def outcome_sentences(self) -> Iterable[str]:
        """State, for the methods paragraph, any score beyond the metrics."""
        return ()


def target_report(result: Result) -> TargetReport:
    """Return the `TargetReport` that the result's target names."""
    return resolve_name(result.plan.experiment.target_settings.report)(result)
