"""The search algorithms and their settings."""

from typing import Annotated, Any, ClassVar, Literal, TypedDict

from pydantic import Field

from paretofuse.components import Catalog, Component

Share = Annotated[float, Field(ge=0, le=1)]

WRAPPERS = ("mlp", "knn", "ridge")


class Evolution(TypedDict):
    """One run of an algorithm, as JSON values that can enter a stage's key."""

    algorithm: str
    arguments: dict[str, Any]
    generations: int
    seed: int


class SearchSettings(Component):
    """The `[search]` table: the algorithm, its budget, and the wrapper that scores a subset.

    A plug-in subclasses this. Its `implementation` is a pymoo algorithm, which is built with
    `population` and the subclass's own fields.

    Attributes
    ----------
    races : bool
        Whether feature selection may stop scoring a mask that is clearly dominated. Leave it
        false for an algorithm that breeds from dominated masks, as VEGA does.
    """

    shared_keys = frozenset(
        {"algorithm", "generations", "learner", "params", "hidden", "epochs", "rate", "max_share"}
    )
    races: ClassVar[bool] = False

    algorithm: str = Field(description="It serves every search; by default `nsga2`.")
    population: int = Field(60, ge=2, le=10_000, description="The candidates in a generation.")
    generations: int = Field(
        30,
        ge=1,
        le=100_000,
        description="The first counts, so the budget is population times generations.",
    )
    learner: str = Field(
        "mlp",
        description="The wrapper that scores a subset: `mlp`, `knn` (5 neighbours), `ridge` "
        "(penalty 1) or the name of a scikit-learn classifier.",
    )
    params: dict[str, Any] = Field({}, description="That classifier's parameters.")
    hidden: int = Field(16, ge=1, le=4096, description="The hidden units of the `mlp` wrapper.")
    epochs: int = Field(100, ge=1, le=100_000, description="Its steps of full-batch Adam.")
    rate: float = Field(0.01, gt=0, description="Its learning rate.")
    max_share: float = Field(
        0.1, gt=0, le=1, description="The most of a member's features that `compact` keeps."
    )

    def evolution(self, seed: int) -> Evolution:
        """Return what `search.problem.solve` needs to run this algorithm."""
        return Evolution(
            algorithm=self.algorithm,
            arguments=self.arguments(),
            generations=self.generations,
            seed=seed,
        )


class RandomSettings(SearchSettings):
    """The settings of random search."""

    implementation = "paretofuse.evolution.algorithms:RandomSearch"


class GeneticSettings(SearchSettings):
    """The settings that the genetic algorithms with one population share."""

    crossover: Share = Field(0.9, description="The chance that two parents are crossed.")
    selfcga: bool = Field(False, description="Let SelfCGA choose the operators by their success.")


class SingleObjectiveSettings(GeneticSettings):
    """The settings of the genetic algorithm that minimises the error alone."""

    implementation = "paretofuse.evolution.algorithms:SingleObjective"


class Nsga2Settings(GeneticSettings):
    """The settings of NSGA-II."""

    implementation = "paretofuse.evolution.algorithms:Nsga2"
    races = True


class VegaSettings(GeneticSettings):
    """The settings of VEGA."""

    implementation = "paretofuse.evolution.algorithms:Vega"

    selection: Literal["tournament", "roulette"] = Field(
        "tournament", description="How parents are drawn. The original is `roulette`."
    )


class SpeaSettings(GeneticSettings):
    """The settings of SPEA."""

    implementation = "paretofuse.evolution.algorithms:Spea"
    races = True

    archive: int | None = Field(
        None,
        ge=1,
        description="The archive's capacity; by default a quarter of the population, at least 4.",
    )


class SelfComogaSettings(SearchSettings):
    """The settings of SelfCOMOGA."""

    implementation = "paretofuse.evolution.selfcomoga:SelfComoga"
    races = True

    population: int = Field(
        60, ge=12, le=10_000, description="The candidates of all islands together."
    )
    crossover: Share = Field(0.9, description="The chance that two parents are crossed.")
    selfcga: bool | list[Literal["vega", "nsga2", "spea"]] = Field(
        False, description="Let SelfCGA choose the operators of all islands, or of those listed."
    )
    period: int = Field(5, ge=1, description="The generations that islands spend apart.")
    penalty: Share = Field(0.2, description="The share of its places that a loser gives up.")
    migration: Share = Field(0.2, description="The share of an island filled from the best front.")
    smallest: int | None = Field(
        None,
        ge=2,
        description="No island falls below this; by default a tenth of the population, at least 4.",
    )
    weights: tuple[Share, Share, Share] = Field(
        (0.5, 0.25, 0.25), description="Of an island's contribution, evenness and progress."
    )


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
