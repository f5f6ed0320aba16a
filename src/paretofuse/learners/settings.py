"""What every `[members.NAME]` table holds, whichever learner it names."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from paretofuse.components import Component
from paretofuse.errors import some


class LearnerSettings(Component):
    """A `[members.NAME]` table."""

    shared_keys = frozenset(
        {"learner", "inputs", "components", "reducer", "select", "window", "hop", "summary"}
    )
    takes: ClassVar[str] = "vectors"  # or "sequences", or "images" of exactly one modality
    seeded: ClassVar[bool] = False  # whether it takes a `random_state`
    fuzzy: ClassVar[bool] = False  # whether its `fit` takes `memberships` and `groups`
    stepwise: ClassVar[bool] = False  # whether it can be told `stepwise`, to label every step
    takes_blocks: ClassVar[bool] = False  # whether it is told each input's width, as `blocks`
    takes_layers: ClassVar[bool] = False  # whether it is told an embedding's number of `layers`

    learner: str = Field(
        description="One of the learners, or the name of a scikit-learn classifier."
    )
    inputs: list[str] = Field(
        min_length=1,
        description="The modalities to read. Several are reduced separately, then joined.",
    )
    components: int | None = Field(
        None, ge=1, description="Reduce each input to this many columns."
    )
    reducer: Literal["pca", "oja", "kmeans", "som"] = Field("pca", description="What reduces them.")
    select: bool | Literal["distil"] = Field(
        False,
        description='Search for a subset of the features: `true` by a wrapper, "distil" as '
        "`compact` does.",
    )
    window: int | None = Field(
        None, ge=1, description="Classify sequences in sliding windows of this many steps."
    )
    hop: int = Field(1, ge=1, description="The steps from one window to the next.")
    summary: Literal["steps", "moments"] = Field(
        "steps",
        description="A window's `steps` side by side, or each feature's mean and deviation.",
    )

    @property
    def holds_training_rows(self) -> bool:
        """Whether training samples can be read from the fitted member. Its model card says so."""
        return self.reducer in ("kmeans", "som")  # a prototype may stand for a single sample

    @property
    def searched(self) -> bool:
        return bool(self.select)

    @property
    def shortest(self) -> int:
        """The fewest steps of a sequence that it can read."""
        return self.window or 1

    def framing(self) -> dict[str, Any] | None:
        """None if it reads one vector a sample, which for a sequence is its mean."""
        if self.window:
            return {
                "shortest": self.shortest,
                **self.model_dump(include={"window", "hop", "summary"}),
            }
        return {"shortest": self.shortest} if self.takes == "sequences" else None

    def seconds(self, n_samples: int, width: int) -> float:
        """A rough time for one fit on one core."""
        return 0.02 + 1e-7 * n_samples * width

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int] | None:
        """The weights and units of a network whose size the user sets."""
        return None

    def mismatch(self, kinds: Mapping[str, str]) -> str | None:
        """What is wrong between its keys, or with inputs of these kinds."""
        others = [name for name in self.inputs if kinds[name] != "sequences"]
        if self.takes == "images":
            if [kinds[name] for name in self.inputs] != ["images"]:
                return f"{self.learner} takes one modality of images. Name a `frames` one as input."
            if self.components or self.select:
                return f"{self.learner} reads whole images. Remove `components` and `select`."
        if self.window and self.takes != "vectors":
            return f"{self.learner} reads whole {self.takes}. Remove `window`."
        if self.framing() and others:
            reader = "`window`" if self.window else self.learner
            return (
                f"{reader} takes sequences, but {some(others)} holds {kinds[others[0]]}. "
                "Name a modality with steps, such as a `sequence-table`."
            )
        if self.framing() and self.searched:
            return (
                "a search scores whole samples, not steps. Remove `select`, or use another learner."
            )
        if self.reducer != "pca" and not self.components:
            return f"the reducer {self.reducer} needs a size. Add `components`."
        if self.select == "distil" and self.learner == "pareto-ensemble":
            return "its networks are designed for one subset. Set select = true."
        if self.select and self.reducer in ("kmeans", "som"):
            return f"{self.reducer} gives other prototypes in each fold, so `select` cannot choose."
        return None
