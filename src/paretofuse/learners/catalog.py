"""The learners by name, and the settings of each."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from paretofuse.components import Catalog, Component, invalid
from paretofuse.errors import format_list
from paretofuse.learners.sklearn_names import ADDRESSES, classifier_problems, keeps_samples


class LearnerSettings(Component):
    """A `[members.NAME]` table of an experiment, and the base class of learners' settings.

    The fields declared here say how the inputs are prepared. Those that a subclass adds are passed
    to its `implementation` as keyword arguments.

    Attributes
    ----------
    takes : {"vectors", "sequences", "images"}
        What the learner reads. Images come from exactly one modality.
    seeded : bool
        Whether the implementation takes a `random_state`.
    fuzzy : bool
        Whether its `fit` takes `memberships` and `groups`, as a `FuzzyLearner`'s does.
    stepwise : bool
        Whether it takes the argument `stepwise`, to label every step of a sequence.
    takes_blocks : bool
        Whether it is given each input's width, as `blocks`.
    takes_layers : bool
        Whether it is given an embedding's number of `layers`.
    """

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
        """Whether a search runs before the member is fitted."""
        return bool(self.select)

    @property
    def shortest(self) -> int:
        """The fewest steps of a sequence that it can read."""
        return self.window or 1

    def framing(self) -> dict[str, Any] | None:
        """Return the arguments that cut sequences into the member's inputs.

        The result is None if the member reads one vector a sample, which for a sequence is its
        mean.
        """
        if self.window:
            window = self.model_dump(include={"window", "hop", "summary"})
            return {"shortest": self.shortest, **window}
        return {"shortest": self.shortest} if self.takes == "sequences" else None

    def seconds(self, n_samples: int, width: int) -> float:
        """Estimate the time of one fit on one core.

        Parameters
        ----------
        n_samples, width : int
            The numbers of training samples and of features.

        Returns
        -------
        float
            The seconds, roughly.
        """
        return 0.02 + 1e-7 * n_samples * width

    def network_size(self, widths: list[int], n_classes: int) -> tuple[int, int] | None:
        """Return the numbers of weights and units, or None unless the user sizes a network."""
        return None

    def mismatch(self, kinds: Mapping[str, str]) -> str | None:
        """Check the settings against each other and against the inputs.

        Parameters
        ----------
        kinds : mapping of str to str
            Whether each modality holds "vectors", "sequences" or "images".

        Returns
        -------
        str or None
            A message about the first problem, if there is one.
        """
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
                f"{reader} takes sequences, but {format_list(others)} holds {kinds[others[0]]}. "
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
    """The settings of `pareto-ensemble`. A search within these bounds gives it its `designs`."""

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
    """The settings of a member whose `learner` is the name of a scikit-learn classifier."""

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
        if problems := list(classifier_problems(self.learner, self.params)):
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
