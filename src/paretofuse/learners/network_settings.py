"""The settings of the learners that are feed-forward networks."""

from typing import Literal, Self

from pydantic import Field, model_validator

from paretofuse.learners.settings import LearnerSettings


class NetworkSettings(LearnerSettings):
    implementation = "paretofuse.learners.network:Network"
    seeded = True

    hidden: int = Field(16, ge=1, le=4096, description="The ReLU units of its one hidden layer.")
    epochs: int = Field(100, ge=1, le=100_000, description="The steps of full-batch Adam.")
    rate: float = Field(0.01, gt=0, description="Adam's learning rate.")

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int]:
        return (sum(widths) + 1 + n_classes) * self.hidden + n_classes, self.hidden + n_classes


class MidLevelSettings(NetworkSettings):
    implementation = "paretofuse.learners.mid_level:MidLevelNetwork"
    takes_blocks = True

    hidden: int = Field(32, ge=1, le=4096, description="The units of each modality's encoder.")
    head: int = Field(
        32, ge=1, le=4096, description="The units of the shared layer on their joined codes."
    )

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int]:
        codes = len(widths) * self.hidden
        weights = sum(widths) * self.hidden + (codes + n_classes) * self.head
        return weights, codes + self.head + n_classes


class DeltaSettings(LearnerSettings):
    implementation = "paretofuse.learners.delta:DeltaNetwork"
    seeded = fuzzy = True

    neuron: Literal["linear", "threshold", "sigmoid", "rbf"] = Field(
        "sigmoid", description="The kind of each class's one neuron."
    )
    epochs: int = Field(100, ge=1, le=100_000, description="The passes over the samples.")
    rate: float | None = Field(
        None,
        gt=0,
        description="By default 0.01, or for a linear neuron 1 / max ‖x‖² if that is less.",
    )
    slope: float = Field(1.0, gt=0, description="The slope of the sigmoid.")
    width: float | None = Field(
        None, gt=0, description="The RBF neuron's width; by default the spread within the classes."
    )

    def seconds(self, n_samples: int, width: int) -> float:
        return self.epochs * n_samples * (1e-5 + 2e-8 * width)


class RbfSettings(LearnerSettings):
    implementation = "paretofuse.learners.rbf:RbfNetwork"
    seeded = fuzzy = True

    centres: int = Field(5, ge=1, le=1000, description="The k-means centres of each class.")
    phases: Literal[2, 3] = Field(
        2, description="Phase 2 solves the output layer. Phase 3 then tunes all weights together."
    )
    epochs: int = Field(100, ge=1, le=100_000, description="The steps of Adam in phase 3.")
    rate: float = Field(0.01, gt=0, description="Adam's learning rate.")

    @property
    def holds_training_rows(self) -> bool:
        return True  # a centre may stand for a single sample

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int]:
        units = self.centres * n_classes
        tuned = sum(widths) + 1 if self.phases == 3 else 0  # clustering does not fit the labels
        return units * (tuned + n_classes), units + n_classes


class EnsembleSettings(LearnerSettings):
    """The search within these bounds is a stage of its own, which hands over the `designs`."""

    implementation = "paretofuse.learners.network:NetworkEnsemble"
    shared_keys = LearnerSettings.shared_keys | {"hidden", "epochs", "min_score"}
    seeded = True

    hidden: tuple[int, int] = Field(
        (2, 65), description="The bounds of the search for hidden units."
    )
    epochs: tuple[int, int] = Field((10, 521), description="The bounds of the search for epochs.")
    rate: float = Field(0.01, gt=0, description="Adam's learning rate.")
    min_score: float = Field(
        0,
        ge=0,
        le=1,
        description="Leave out networks with a lower inner score. The best always stays.",
    )

    @property
    def searched(self) -> bool:
        return True

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        for name, (low, high), most in ("hidden", self.hidden, 4096), ("epochs", self.epochs, 1e5):
            if not 1 <= low <= high <= most:
                raise ValueError(f"{name} must be [low, high] with 1 <= low <= high <= {most:.0f}.")
        return self


class CnnSettings(LearnerSettings):
    implementation = "paretofuse.learners.cnn:FrameCnn"
    takes = "images"
    seeded = True

    epochs: int = Field(15, ge=0, le=10_000, description="Adam's passes over the frames.")
    rate: float = Field(0.001, gt=0, description="Adam's learning rate.")
    batch: int = Field(32, ge=1, description="The frames in each of its steps.")
    generations: int = Field(
        20,
        ge=0,
        le=10_000,
        description="Of the genetic stage that comes first. 0 is plain backpropagation.",
    )
    population: int = Field(
        12, ge=3, le=1000, description="The weight vectors of each layer in that stage."
    )
    genetic_batch: int = Field(256, ge=1, description="The frames that score them.")
    mutation_rate: float = Field(
        0.1, ge=0, le=1, description="The chance that a weight gets noise."
    )
    mutation_scale: float = Field(
        0.5, ge=0, description="That noise, in deviations of the initial weights."
    )

    def seconds(self, n_samples: int, width: int) -> float:
        searched = self.generations * self.population * min(self.genetic_batch / 5, n_samples)
        return width * (1e-7 * self.epochs * n_samples + 4e-8 * searched)
