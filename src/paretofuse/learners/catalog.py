"""The learners and their settings."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from paretofuse.components import Catalog, invalid
from paretofuse.learners.names import ADDRESSES, problems_with
from paretofuse.learners.settings import LearnerSettings

__all__ = ["LEARNERS", "EnsembleSettings", "LearnerSettings"]


class LogisticSettings(LearnerSettings):
    implementation = "paretofuse.learners.logistic:Logistic"

    c: float = Field(0.1, gt=0, description="The inverse strength of the L2 penalty.")


class NetworkSettings(LearnerSettings):
    implementation = "paretofuse.learners.network:Network"
    seeded = True

    hidden: int = Field(16, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float = Field(0.01, gt=0)

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int]:
        return (sum(widths) + 1 + n_classes) * self.hidden + n_classes, self.hidden + n_classes


class MidLevelSettings(NetworkSettings):
    implementation = "paretofuse.learners.mid_level:MidLevelNetwork"
    takes_blocks = True

    hidden: int = Field(32, ge=1, le=4096, description="The units of each modality's encoder.")
    head: int = Field(32, ge=1, le=4096)

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int]:
        codes = len(widths) * self.hidden
        weights = sum(widths) * self.hidden + (codes + n_classes) * self.head
        return weights, codes + self.head + n_classes


class DeltaSettings(LearnerSettings):
    implementation = "paretofuse.learners.delta:DeltaNetwork"
    seeded = fuzzy = True

    neuron: Literal["linear", "threshold", "sigmoid", "rbf"] = "sigmoid"
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float | None = Field(None, gt=0, description="Else 0.01, or less if that would diverge.")
    slope: float = Field(1.0, gt=0)
    width: float | None = Field(None, gt=0, description="Else the spread within the classes.")

    def seconds(self, n_samples: int, width: int) -> float:
        return self.epochs * n_samples * (1e-5 + 2e-8 * width)


class RbfSettings(LearnerSettings):
    implementation = "paretofuse.learners.rbf:RbfNetwork"
    seeded = fuzzy = True

    centres: int = Field(5, ge=1, le=1000, description="For each class.")
    phases: Literal[2, 3] = 2
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float = Field(0.01, gt=0)

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int]:
        units = self.centres * n_classes
        tuned = sum(widths) + 1 if self.phases == 3 else 0  # clustering does not fit the labels
        return units * (tuned + n_classes), units + n_classes


class FuzzySvmSettings(LearnerSettings):
    implementation = "paretofuse.learners.fuzzy_svm:FuzzySvm"
    fuzzy = True

    c: float = Field(1.0, gt=0)
    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: float | None = Field(None, gt=0, description="Else 1 / features.")

    def seconds(self, n_samples: int, width: int) -> float:
        return 0.1 + 1e-8 * n_samples**2 * (width + 50)


class NamedSettings(LearnerSettings):
    """`learner` is the name of a scikit-learn classifier."""

    implementation = "paretofuse.learners.by_name:NamedClassifier"
    libraries = ("skops",)
    seeded = True

    params: dict[str, Any] = Field({})

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"name": self.learner}

    @model_validator(mode="after")
    def _takes_these_parameters(self) -> Self:
        if problems := list(problems_with(self.learner, self.params)):
            raise invalid({("params", place): text for place, text in enumerate(problems)})
        return self


class HmmSettings(LearnerSettings):
    implementation = "paretofuse.learners.hmm:HmmClassifier"
    libraries = ("hmmlearn",)
    takes = "sequences"
    seeded = True

    states: int = Field(4, ge=1, le=100)
    mixtures: int = Field(2, ge=1, le=100)
    epochs: int = Field(20, ge=0, le=10_000)
    per_step: bool = False

    @property
    def shortest(self) -> int:
        return self.states

    def seconds(self, n_samples: int, width: int) -> float:
        return 1e-4 * self.states * self.epochs * n_samples


class EchoSettings(LearnerSettings):
    implementation = "paretofuse.learners.echo:EchoStateNetwork"
    libraries = ("reservoirpy",)
    takes = "sequences"
    seeded = True

    units: int = Field(200, ge=2, le=5000)
    connectivity: float = Field(0.1, ge=0.001, le=1)
    radius: float = Field(0.9, gt=0, le=1)
    input_scale: float = Field(0.3, gt=0)
    leak: float = Field(1.0, gt=0, le=1)
    washout: int = Field(50, ge=0)
    direct: bool = False
    ridge: float = Field(0.0, ge=0)

    def seconds(self, n_samples: int, width: int) -> float:
        return 0.1 + 1e-5 * self.units * n_samples


class EnsembleSettings(LearnerSettings):
    """The search within these bounds is a stage of its own, which hands over the `designs`."""

    implementation = "paretofuse.learners.network:NetworkEnsemble"
    shared_keys = LearnerSettings.shared_keys | {"hidden", "epochs", "min_score"}
    seeded = True

    hidden: tuple[int, int] = (2, 65)
    epochs: tuple[int, int] = (10, 521)
    rate: float = Field(0.01, gt=0)
    min_score: float = Field(0, ge=0, le=1, description="Leave out networks that score lower.")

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

    epochs: int = Field(15, ge=0, le=10_000)
    rate: float = Field(0.001, gt=0)
    batch: int = Field(32, ge=1)
    generations: int = Field(20, ge=0, le=10_000, description="0 is plain backpropagation.")
    population: int = Field(12, ge=3, le=1000)
    genetic_batch: int = Field(256, ge=1)
    mutation_rate: float = Field(0.1, ge=0, le=1)
    mutation_scale: float = Field(0.5, ge=0)

    def seconds(self, n_samples: int, width: int) -> float:
        searched = self.generations * self.population * min(self.genetic_batch / 5, n_samples)
        return width * (1e-7 * self.epochs * n_samples + 4e-8 * searched)


LEARNERS: Catalog[LearnerSettings] = Catalog(
    "learners",
    "learner",
    {
        "logistic": LogisticSettings,
        "mlp": NetworkSettings,
        "pareto-ensemble": EnsembleSettings,
        "cnn": CnnSettings,
        "mid-level": MidLevelSettings,
        "delta": DeltaSettings,
        "rbf": RbfSettings,
        "fuzzy-svm": FuzzySvmSettings,
        "hmm": HmmSettings,
        "esn": EchoSettings,
    },
    borrowed=dict.fromkeys(ADDRESSES, NamedSettings),
)
