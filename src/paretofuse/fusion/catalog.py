"""The fusion rules and their settings."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from paretofuse.components import Catalog, Component

FixedRule = Literal["vote", "average", "product", "probabilistic", "median", "min", "max"]
Prior = Literal["uniform", "training"]

MAX_MEMBERS_ENUMERATED = 16


class RuleSettings(Component):
    """The `[fusion]` table of an experiment, and the base class of every rule's settings.

    The fields declared here say how the members' outputs reach the rule. Those that a subclass adds
    are passed to its `implementation` as keyword arguments.

    Attributes
    ----------
    trained : bool
        Whether the rule learns from the members' out-of-fold probabilities.
    seeded : bool
        Whether the implementation takes a `random_state`.
    takes_metric : bool
        Whether the implementation is given `evaluation.metric`, as `metric`.
    """

    trained: ClassVar[bool] = False  # whether it learns from the members' out-of-fold profiles
    seeded: ClassVar[bool] = False  # whether it takes a `random_state`
    takes_metric: ClassVar[bool] = False  # whether it is told `evaluation.metric`

    rule: str = Field(description="The rule; by default the recipe's.")
    level: Literal["early", "mid", "late", "multi"] = Field(
        "late", description="Where the modalities meet: as features, codes, decisions or all three."
    )
    architecture: Literal["fct", "cdt", "ctd"] = Field(
        "ctd", description="With windows, the order of classifying and of fusing members and time."
    )
    over_time: FixedRule = Field("average", description="The rule that fuses windows.")
    overlap: float | None = Field(
        None, ge=0, le=1, description="The overlap of the members' and the rule's training sets."
    )
    select: bool = Field(False, description="Keep the members that fuse best on inner folds.")
    select_by: FixedRule | None = Field(
        None, description="A quicker rule by which to score the subsets of members."
    )
    cost: Literal["members", "milliseconds"] = Field(
        "members", description="What choosing members saves. Setting it turns the choice on."
    )
    budget: float | None = Field(
        None, gt=0, description="The highest cost to accept. Setting it turns the choice on."
    )

    @property
    def selects(self) -> bool:
        """Whether a subset of the members is chosen before fusing."""
        return self.select or self.cost != "members" or self.budget is not None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.architecture == "fct" and self.level in ("mid", "multi"):
            raise ValueError(f"fct is early fusion, so it cannot be {self.level}. Use cdt or ctd.")
        return self

    def seconds(self, n_samples: int) -> float:
        """Estimate the seconds that one fit on `n_samples` samples takes on one core."""
        return 0.005 + 1e-5 * n_samples if self.trained else 0.0005


RuleSettings.shared_keys = frozenset(RuleSettings.model_fields)


class VoteSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Vote"


class AverageSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Average"


class MedianSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Median"


class MinimumSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Minimum"


class MaximumSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Maximum"


class ProductSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Product"

    prior: Prior = Field(
        "uniform", description="With `training`, the classes' frequencies count only once."
    )


class ProbabilisticSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Probabilistic"

    prior: Prior = Field("training", description="The classes' prior odds.")
    alpha: float = Field(1.0, gt=0, description="A factor on the odds.")


class TrainedSettings(RuleSettings):
    """Base class for the settings of rules that need out-of-fold probabilities."""

    trained = True


class WeightedSettings(TrainedSettings):
    implementation = "paretofuse.fusion.weighted:WeightedProduct"
    takes_metric = True


class TemplateSettings(TrainedSettings):
    implementation = "paretofuse.fusion.templates:DecisionTemplates"

    similarity: Literal["squared", "fuzzy"] = Field(
        "squared", description="1 minus the mean squared difference, or Σ min / Σ max."
    )


class MultipleTemplateSettings(TemplateSettings):
    implementation = "paretofuse.fusion.templates:MultipleTemplates"


class ClusterTemplateSettings(TemplateSettings):
    implementation = "paretofuse.fusion.templates:ClusterTemplates"
    seeded = True

    clusters: int = Field(3, ge=1, description="The templates of each class.")


class BayesSettings(TrainedSettings):
    implementation = "paretofuse.fusion.decisions:NaiveBayes"

    smoothing: float = Field(1.0, gt=0, description="Added to each count of a confusion matrix.")


class BksSettings(TrainedSettings):
    implementation = "paretofuse.fusion.decisions:BehaviourKnowledgeSpace"


class MemorySettings(TrainedSettings):
    implementation = "paretofuse.fusion.stacking:PseudoInverseMemory"

    separate: bool = Field(False, description="One memory a classifier, their outputs averaged.")


class HebbSettings(MemorySettings):
    implementation = "paretofuse.fusion.stacking:HebbMemory"

    balanced: bool = Field(False, description="Divide by the size of each class.")


class DeltaSettings(MemorySettings):
    implementation = "paretofuse.fusion.stacking:DeltaMemory"

    steps: int = Field(20_000, ge=1, description="The steps of gradient descent.")


class SvmSettings(TrainedSettings):
    implementation = "paretofuse.fusion.svm:SvmStacker"

    c: float = Field(1.0, gt=0, description="The cost of a sample inside the margin.")

    def seconds(self, n_samples: int) -> float:
        return 0.01 + 1e-7 * n_samples**2


class NetworkStackerSettings(TrainedSettings):
    implementation = "paretofuse.learners.stackers:NetworkStacker"
    seeded = True

    hidden: int = Field(16, ge=1, le=4096, description="The ReLU units of its one hidden layer.")
    epochs: int = Field(100, ge=1, le=100_000, description="The steps of full-batch Adam.")
    rate: float = Field(0.01, gt=0, description="Adam's learning rate.")


class RbfStackerSettings(TrainedSettings):
    implementation = "paretofuse.learners.stackers:RbfStacker"
    seeded = True

    centres: int = Field(5, ge=1, le=1000, description="The k-means centres of each class.")
    phases: Literal[2, 3] = Field(2, description="As for the `rbf` learner.")


RULES: Catalog[RuleSettings] = Catalog(
    "rules",
    "rule",
    {
        "vote": VoteSettings,
        "average": AverageSettings,
        "product": ProductSettings,
        "weighted": WeightedSettings,
        "probabilistic": ProbabilisticSettings,
        "median": MedianSettings,
        "min": MinimumSettings,
        "max": MaximumSettings,
        "decision-templates": TemplateSettings,
        "multiple-templates": MultipleTemplateSettings,
        "cluster-templates": ClusterTemplateSettings,
        "bayes": BayesSettings,
        "bks": BksSettings,
        "hebb": HebbSettings,
        "delta": DeltaSettings,
        "pseudo-inverse": MemorySettings,
        "svm": SvmSettings,
        "mlp": NetworkStackerSettings,
        "rbf": RbfStackerSettings,
    },
)
