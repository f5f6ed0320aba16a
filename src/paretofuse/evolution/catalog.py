"""The search algorithms and their settings."""

from typing import Annotated, Any, Literal

from pydantic import Field

from paretofuse.components import Catalog, Component

Share = Annotated[float, Field(ge=0, le=1)]

WRAPPERS = ("mlp", "knn", "ridge")


class SearchSettings(Component):
    """The `[search]` table: the algorithm, its budget, and the wrapper that scores a subset."""

    shared_keys = frozenset(
        {"algorithm", "generations", "learner", "params", "hidden", "epochs", "rate"}
    )

    algorithm: str
    population: int = Field(60, ge=2, le=10_000)
    generations: int = Field(30, ge=1, le=100_000)
    learner: str = Field("mlp", description="One of WRAPPERS, or a scikit-learn classifier.")
    params: dict[str, Any] = Field({}, description="Those of a scikit-learn classifier.")
    hidden: int = Field(16, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float = Field(0.01, gt=0)

    def budget(self) -> dict[str, Any]:
        """What a stage needs to run it."""
        named = {"algorithm": self.algorithm, "generations": self.generations}
        return named | {"arguments": self.arguments()}


class RandomSettings(SearchSettings):
    implementation = "paretofuse.evolution.baselines:RandomSearch"


class GeneticSettings(SearchSettings):
    crossover: Share = Field(0.9, description="The chance that two parents are crossed.")
    selfcga: bool = Field(False, description="Let the operators' success decide their use.")


class SingleObjectiveSettings(GeneticSettings):
    implementation = "paretofuse.evolution.baselines:SingleObjective"


class Nsga2Settings(GeneticSettings):
    implementation = "paretofuse.evolution.nsga2:Nsga2"


class VegaSettings(GeneticSettings):
    implementation = "paretofuse.evolution.vega:Vega"

    selection: Literal["tournament", "roulette"] = "tournament"


class SpeaSettings(GeneticSettings):
    implementation = "paretofuse.evolution.spea:Spea"

    archive: int | None = Field(None, ge=1, description="Else a quarter of the population.")


class SelfComogaSettings(SearchSettings):
    implementation = "paretofuse.evolution.selfcomoga:SelfComoga"

    population: int = Field(60, ge=12, le=10_000)
    crossover: Share = 0.9
    selfcga: bool | list[Literal["vega", "nsga2", "spea"]] = False
    period: int = Field(5, ge=1, description="The generations that islands spend apart.")
    penalty: Share = Field(0.2, description="The share of its places that a loser gives up.")
    migration: Share = Field(0.2, description="The share of an island filled from the best front.")
    smallest: int | None = Field(None, ge=2, description="Else a tenth of the population.")
    weights: tuple[Share, Share, Share] = (0.5, 0.25, 0.25)  # contribution, evenness, progress


ALGORITHMS: Catalog[SearchSettings] = Catalog(
    "algorithms",
    "algorithm",
    {
        "nsga2": Nsga2Settings,
        "spea": SpeaSettings,
        "vega": VegaSettings,
        "selfcomoga": SelfComogaSettings,
        "ga": SingleObjectiveSettings,
        "random": RandomSettings,
    },
)
