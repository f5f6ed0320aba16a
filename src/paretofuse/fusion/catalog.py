"""The fusion rules and their settings."""

from typing import ClassVar

from pydantic import Field

from paretofuse.components import Catalog, Component


class RuleSettings(Component):
    """The `[fusion]` table."""

    shared_keys = frozenset({"rule"})
    trained: ClassVar[bool] = False  # whether it learns from the members' out-of-fold profiles

    rule: str

    def seconds(self, n_samples: int) -> float:
        """A rough time for one fit on one core."""
        return 0.01 + 1e-7 * n_samples**2 if self.trained else 0.0005


class VoteSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Vote"


class AverageSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Average"


class ProductSettings(RuleSettings):
    implementation = "paretofuse.fusion.fixed:Product"


class SvmSettings(RuleSettings):
    implementation = "paretofuse.fusion.svm:SvmStacker"
    trained = True

    c: float = Field(1.0, gt=0)


RULES: Catalog[RuleSettings] = Catalog(
    "rules",
    "rule",
    {
        "vote": VoteSettings,
        "average": AverageSettings,
        "product": ProductSettings,
        "svm": SvmSettings,
    },
)
