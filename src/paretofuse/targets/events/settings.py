"""The `[events]` table, and what it asks of the rest of the experiment file."""

from collections.abc import Iterator
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BeforeValidator, Field, field_validator

from paretofuse.corpus.annotations import Annotation
from paretofuse.corpus.spelling import fits_pattern, spelling
from paretofuse.experiment.protocol import ExperimentParts, Labels, Location, TargetSettings
from paretofuse.values.frames import BACKGROUND_NAME


def _as_table(given: Any) -> Any:
    """A class that is named like its annotations needs no patterns."""
    if isinstance(given, dict):
        return given
    return {str(name): name for name in (given if isinstance(given, list) else [given])}


class EventSettings(TargetSettings):
    """Lengths are in seconds."""

    target = "events"
    corpus = "paretofuse.targets.events.corpus:Recordings"
    audit = "paretofuse.targets.events.audit:audit_recordings"
    report = "paretofuse.targets.events.report:EventReport"

    classes: Annotated[dict[str, Labels], BeforeValidator(_as_table)] = Field(
        min_length=1,
        description='The annotations to detect, as in "laughter": a text, a list, or a table of'
        " classes with their patterns. Case is ignored.",
    )
    tiers: Labels = Field(["*"], min_length=1, description="Patterns for the ELAN tiers to read.")
    column: str | None = Field(
        None,
        description="The annotation tables' column of labels; by default one with a usual name, "
        "such as `label` or `species`.",
    )
    rate: float = Field(50, ge=0.001, le=1000, description="Frames a second.")
    smoothing: float = Field(
        0.3, ge=0, le=86_400, description="The seconds of the moving average over the fused scores."
    )
    shortest_gap: float = Field(
        0.2, ge=0, le=86_400, description="Gaps within an event that last fewer seconds are closed."
    )
    shortest_event: float = Field(
        0.2, ge=0, le=86_400, description="Events that then last fewer seconds are dropped."
    )
    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The score above which a frame is in an event; by default tuned on inner "
        "folds.",
    )
    weigh: bool = Field(True, description="With the average rule, tune the members' weights.")

    @field_validator("classes")
    @classmethod
    def _leave_the_background(cls, classes: dict[str, list[str]]) -> dict[str, list[str]]:
        if BACKGROUND_NAME in classes:
            raise ValueError(f"{BACKGROUND_NAME!r} stands for no event. Use another name.")
        return dict(sorted(classes.items()))

    def class_of(self, annotation: Annotation) -> int | None:
        """Return an annotation's class, or None. They count from 1, as 0 is the background."""
        if _fits(annotation.tier, self.tiers):
            for number, patterns in enumerate(self.classes.values(), start=1):
                if _fits(annotation.label, patterns):
                    return number
        return None

    def labelling(self) -> dict[str, Any]:
        return self.model_dump(include={"classes", "tiers", "column", "rate"}, exclude_none=True)

    def tuning(self, rule: str, metric: str) -> dict[str, Any]:
        lengths = self.model_dump(include={"smoothing", "shortest_gap", "shortest_event"})
        frames = {name: max(1, round(seconds * self.rate)) for name, seconds in lengths.items()}
        return {
            "rate": self.rate,
            **frames,
            "threshold": self.threshold,
            "weigh": self.weigh and rule == "average",
            "metric": metric,
        }

    def conflicts(self, experiment: ExperimentParts) -> Iterator[tuple[Location, str]]:
        """Refuse what makes sense for whole samples, but not for frames."""
        corpus, fusion = experiment.corpus, experiment.fusion
        for key in "classes", "drop", "raters":
            if getattr(corpus, key):
                yield ("corpus", key), "annotations give the labels. Map them in events.classes."
        unwanted: dict[Location, bool] = {
            ("evaluation", "unit"): experiment.evaluation.unit != "sample",
            ("corpus", "normalise"): corpus.normalise,
            ("fusion", "cost"): fusion.cost != "members",
            ("fusion", "overlap"): fusion.overlap is not None,
            ("fusion", "architecture"): fusion.architecture == "cdt",
            **{("members", name, "hop"): m.hop != 1 for name, m in experiment.ensemble.items()},
        }
        for where in filter(unwanted.__getitem__, unwanted):
            yield where, "events are decided and scored frame by frame. Remove this key."
        for name, modality in experiment.used.items():
            if modality.kind != "sequences":
                advice = "Use an extractor of sequences, such as modulation or motion."
                yield ("modalities", name), f"{modality.extractor} has no steps in time. {advice}"
            elif getattr(modality, "time", True) is None:
                yield ("modalities", name, "time"), "events need it. Name the column of seconds."
        for name, member in experiment.ensemble.items():
            if member.takes == "sequences" and not member.stepwise:
                advice = "Use esn, or any learner of vectors, perhaps with a `window`."
                yield ("members", name), f"{member.learner} cannot label single frames. {advice}"


def _fits(text: str, patterns: list[str]) -> bool:
    """Match a text with patterns, ignoring slips in typing such as a final full stop."""
    return any(
        fits_pattern(form, normalize("NFKC", pattern).casefold())
        for form in (normalize("NFKC", text).casefold(), spelling(text.strip('"')))
        for pattern in patterns
    )
