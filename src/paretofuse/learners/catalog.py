"""The learners and their settings."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from paretofuse.components import Catalog, invalid
from paretofuse.learners.names import ADDRESSES, keeps_samples, problems_with
from paretofuse.learners.network_settings import (
    CnnSettings,
    DeltaSettings,
    EnsembleSettings,
    MidLevelSettings,
    NetworkSettings,
    RbfSettings,
)
from paretofuse.learners.settings import LearnerSettings

__all__ = ["LEARNERS", "LearnerSettings"]


class LogisticSettings(LearnerSettings):
    implementation = "paretofuse.learners.logistic:Logistic"

    c: float = Field(0.1, gt=0, description="The inverse strength of the L2 penalty.")


class KernelSettings(LearnerSettings):
    implementation = "paretofuse.learners.kernel:KernelMachine"
    fuzzy = takes_layers = True

    def seconds(self, n_samples: int, width: int) -> float:
        landmarks = min(n_samples, 1500)
        return 0.05 + n_samples * landmarks * (3e-7 + 1e-10 * width)


class FuzzySvmSettings(LearnerSettings):
    implementation = "paretofuse.learners.fuzzy_svm:FuzzySvm"
    fuzzy = True

    c: float = Field(1.0, gt=0, description="The cost of a sample inside the margin.")
    kernel: Literal["rbf", "linear"] = Field(
        "rbf", description="The kernel of each class's machine."
    )
    gamma: float | None = Field(
        None, gt=0, description="The RBF kernel's factor; by default 1 / features."
    )

    @property
    def holds_training_rows(self) -> bool:
        return True  # its support vectors

    def seconds(self, n_samples: int, width: int) -> float:
        return 0.1 + 1e-8 * n_samples**2 * (width + 50)


class NamedSettings(LearnerSettings):
    """`learner` is the name of a scikit-learn classifier."""

    implementation = "paretofuse.learners.by_name:NamedClassifier"
    libraries = ("skops",)
    seeded = True

    params: dict[str, Any] = Field({}, description="The classifier's parameters.")

    @property
    def holds_training_rows(self) -> bool:
        return super().holds_training_rows or keeps_samples(self.learner, self.params)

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

    states: int = Field(4, ge=1, le=100, description="The states of each class's model.")
    mixtures: int = Field(2, ge=1, le=100, description="The Gaussians of each state.")
    epochs: int = Field(20, ge=0, le=10_000, description="The most steps of EM.")
    per_step: bool = Field(False, description="Divide the log-likelihoods by the number of steps.")

    @property
    def shortest(self) -> int:
        return self.states

    def seconds(self, n_samples: int, width: int) -> float:
        return 1e-4 * self.states * self.epochs * n_samples


class EchoSettings(LearnerSettings):
    implementation = "paretofuse.learners.echo:EchoStateNetwork"
    libraries = ("reservoirpy",)
    takes = "sequences"
    seeded = stepwise = True

    units: int = Field(200, ge=2, le=5000, description="The size of the reservoir.")
    connectivity: float = Field(
        0.1, ge=0.001, le=1, description="The share of its possible links that exist."
    )
    radius: float = Field(0.9, gt=0, le=1, description="Its spectral radius.")
    input_scale: float = Field(0.3, gt=0, description="Every input weight is plus or minus this.")
    leak: float = Field(
        1.0, gt=0, le=1, description="The share of the state that each step replaces."
    )
    washout: int = Field(
        50, ge=0, description="The first steps, at most half of a sequence, are left out."
    )
    direct: bool = Field(False, description="Let the readout see the input and a constant too.")
    ridge: float = Field(0.0, ge=0, description="The readout's penalty. 0 is the pseudo-inverse.")

    def seconds(self, n_samples: int, width: int) -> float:
        return 0.1 + 1e-5 * self.units * n_samples


LEARNERS: Catalog[LearnerSettings] = Catalog(
    "learners",
    "learner",
    {
        "logistic": LogisticSettings,
        "kernel": KernelSettings,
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
