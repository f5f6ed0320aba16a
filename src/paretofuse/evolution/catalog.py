"""The search algorithms and their settings."""

from typing import Literal

from pydantic import Field

from paretofuse.components import Catalog, Component


class SearchSettings(Component):
    """The `[search]` table: the algorithm, its budget, and the wrapper that scores a subset."""

    shared_keys = frozenset({"algorithm", "generations", "learner", "hidden", "epochs", "rate"})

    algorithm: str
    population: int = Field(60, ge=2, le=10_000)
    generations: int = Field(30, ge=1, le=100_000)
    crossover: float = Field(0.9, ge=0, le=1, description="The chance that parents are crossed.")
    learner: Literal["mlp", "knn", "ridge"] = "mlp"
    hidden: int = Field(16, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=100_000)
    rate: float = Field(0.01, gt=0)


class Nsga2Settings(SearchSettings):
    implementation = "paretofuse.evolution.nsga2:nsga2"


ALGORITHMS: Catalog[SearchSettings] = Catalog("algorithms", "algorithm", {"nsga2": Nsga2Settings})
