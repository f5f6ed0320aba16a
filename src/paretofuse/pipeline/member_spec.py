"""What the planning of one member's stages goes by."""

from dataclasses import dataclass
from typing import Self

from paretofuse.engine.graph import Ref
from paretofuse.evolution.catalog import SearchSettings
from paretofuse.experiment.schema import Experiment
from paretofuse.learners.catalog import LearnerSettings
from paretofuse.pipeline.layout import Layout
from paretofuse.values import Dataset

STEPS_PER_SEQUENCE = 100  # what a learner's estimate of its time assumes


@dataclass(frozen=True)
class MemberSpec:
    """All that decides a member's stages, and no more, so that cells can share their planning."""

    name: str
    member: LearnerSettings
    datasets: list[Ref[Dataset]]
    widths: list[int]
    n_samples: int
    inner_folds: int
    seed: int | None
    search: SearchSettings | None
    metric: str | None
    stepwise: bool

    @classmethod
    def of(cls, name: str, member: LearnerSettings, experiment: Experiment, layout: Layout) -> Self:
        searched, stepwise = member.searched, layout.target.is_sequential and member.stepwise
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

    @property
    def width(self) -> int:
        """An estimate of the columns that its learner gets."""
        return sum(self.member.components or width for width in self.widths)

    @property
    def n_refits(self) -> int:
        """The inner splits' training sets, counted in whole ones."""
        return self.inner_folds - 1
