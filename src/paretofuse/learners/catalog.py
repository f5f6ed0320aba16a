"""The learners and their settings."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from paretofuse.components import Catalog, Component


class LearnerSettings(Component):
    """A `[members.NAME]` table."""

    shared_keys = frozenset({"learner", "inputs", "components", "select"})
    takes: ClassVar[str] = "vectors"  # or "images", of exactly one modality
    seeded: ClassVar[bool] = False  # whether it takes a `random_state`

    learner: str
    inputs: list[str] = Field(min_length=1, description="It lists the modalities to read.")
    components: int | None = Field(None, ge=1, description="Reduce each input by PCA to this.")
    select: bool = Field(False, description="Search for a subset of the joined features.")

    def seconds(self, n_samples: int, width: int) -> float:
        """A rough time for one fit on one core."""
        return 0.02 + 1e-7 * n_samples * width


class LogisticSettings(LearnerSettings):
    implementation = "paretofuse.learners.logistic:Logistic"

    c: float = Field(0.1, gt=0, description="The inverse strength of the L2 penalty.")


class NetworkSettings(LearnerSettings):
    implementation = "paretofuse.learners.network:Network"
    seeded = True

    hidden: int = Field(16, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float = Field(0.01, gt=0)


class EnsembleSettings(LearnerSettings):
    """The search within these bounds is a stage of its own, which hands over the `designs`."""

    implementation = "paretofuse.learners.network:NetworkEnsemble"
    shared_keys = LearnerSettings.shared_keys | {"hidden", "epochs", "min_score"}
    seeded = True

    hidden: tuple[int, int] = (2, 65)
    epochs: tuple[int, int] = (10, 521)
    rate: float = Field(0.01, gt=0)
    min_score: float = Field(0, ge=0, le=1, description="Leave out networks that score lower.")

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
    },
)
