"""The tables of the experiment file that say what is predicted and scored, and how."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import BeforeValidator, Field, model_validator

from paretofuse.components import Settings
from paretofuse.errors import format_list
from paretofuse.features.catalog import ExtractorSettings
from paretofuse.fusion.catalog import RuleSettings
from paretofuse.learners.catalog import LearnerSettings


def _as_labels(given: Any) -> Any:
    """One label needs no list, and a number no quotes."""
    return [str(label) for label in (given if isinstance(given, list) else [given])]


Labels = Annotated[list[str], BeforeValidator(_as_labels)]
Location = tuple[int | str, ...]  # of a key in the experiment file


class CorpusSettings(Settings):
    """The `[corpus]` table: where the manifest is, and which of its columns mean what."""

    manifest: str = Field(description="The path or URL of the table that lists the samples.")
    folder: str | None = Field(
        None,
        description="The folder in which the manifest's paths start; by default the manifest's "
        "own. A bare file name is also found in its subfolders.",
    )
    label: str = Field(
        description="The manifest's column of classes. With `raters` it may be left out."
    )
    raters: list[str] = Field([], description="Columns that each hold one rater's label.")
    group: str = Field(
        description='The manifest\'s column of speakers. With "none" the score is speaker-'
        "dependent."
    )
    fold: str | None = Field(None, description="A column of given folds, each held out in turn.")
    split: str | None = Field(
        None,
        description="A column with an official split. The model is fitted on `train`, choices "
        "use `dev` (or, if it lacks a class, folds of `train`), and only `test` is scored.",
    )
    classes: dict[str, Labels] = Field({}, description="New classes, and the labels in each.")
    drop: Labels = Field([], description="Labels whose samples are left out.")
    normalise: bool = Field(False, description="Standardise each group by its own samples.")
    covariates: Labels = Field(
        [],
        description="Columns, such as the site or the device, of which `check` tests whether one "
        "alone gives the label away.",
    )
    allow_duplicates: bool = Field(
        False,
        description="Accept one recording, or one row of features, in two groups, such as a "
        "stimulus that all of them saw.",
    )
    allow_columns: Labels = Field(
        [],
        description="Feature columns to accept although each gives the label away by itself. "
        "`*` stands for any text.",
    )

    @property
    def group_column(self) -> str | None:
        return None if self.group.lower() == "none" else self.group

    def columns(self) -> dict[str, str]:
        """Return the manifest columns that describe a sample, by the key that names each."""
        named = {"label": self.label, "group": self.group_column, "fold": self.fold}
        named |= {"split": self.split, **{f"raters[{n}]": c for n, c in enumerate(self.raters)}}
        return {f"corpus.{key}": column for key, column in named.items() if column}

    @model_validator(mode="before")
    @classmethod
    def _raters_can_give_the_label(cls, data: Any) -> Any:
        return {"label": ""} | data if isinstance(data, dict) and data.get("raters") else data

    @model_validator(mode="after")
    def _one_way_to_hold_out(self) -> Self:
        if self.fold and self.split:
            raise ValueError("fold and split both say what to hold out. Keep one.")
        return self

    @model_validator(mode="after")
    def _lists_each_label_once(self) -> Self:
        listed = Counter(label for each in (*self.classes.values(), self.drop) for label in each)
        if twice := [label for label, count in listed.items() if count > 1]:
            raise ValueError(
                f"classes and drop list {format_list(twice)} more than once. Keep one."
            )
        return self


class EvaluationSettings(Settings):
    """The `[evaluation]` table: the folds, the metric, and what counts once in a score."""

    outer_folds: int | None = Field(
        None,
        ge=2,
        le=1000,
        description="By default each group is held out in turn, up to 10. Above that, folds "
        "hold whole groups with the classes spread evenly.",
    )
    inner_folds: int = Field(
        3,
        ge=2,
        le=100,
        description="The folds for every choice within an outer fold; fewer if it has fewer "
        "training groups.",
    )
    repeats: int = Field(
        1,
        ge=1,
        le=100,
        description="Run the cross-validation this many times, each with other folds and "
        "another seed.",
    )
    metric: Literal["uar", "accuracy"] = Field(
        description="What every choice optimises; by default the recipe's. `uar` is unweighted "
        "average recall."
    )
    unit: Literal["sample", "group"] = Field(
        "sample", description="What is scored. With `group`, each patient counts once."
    )


class ExperimentParts(Protocol):
    """What a target may check of the experiment that holds it."""

    corpus: CorpusSettings
    evaluation: EvaluationSettings
    fusion: RuleSettings

    @property
    def used(self) -> dict[str, ExtractorSettings]: ...
    @property
    def ensemble(self) -> dict[str, LearnerSettings]: ...


class TargetSettings(Settings):
    """A target's table in the experiment file, with the "module:name" addresses of its parts."""

    target: ClassVar[str]  # its name in `TARGETS`
    corpus: ClassVar[str] = "paretofuse.inputs.corpus:Corpus"
    audit: ClassVar[str | None] = None  # a function of the resolved data and the auditor
    report: ClassVar[str]

    def conflicts(self, experiment: ExperimentParts) -> Iterable[tuple[Location, str]]:
        """List the experiment's keys that this target cannot honour, each with the reason."""
        return ()

    def labelling(self) -> dict[str, Any]:
        """Return the keys that decide the samples and their labels."""
        return {}

    def tuning(self, rule: str, metric: str) -> dict[str, Any]:
        """Return the settings of `Target.tune`, as JSON."""
        return {}
