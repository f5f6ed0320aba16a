"""The `[sweep]` table: which keys vary, over what, and how cells are drawn."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, WrapValidator, model_validator

from paretofuse.components import Settings
from paretofuse.errors import InputError, Problems
from paretofuse.experiment.loading import parse, split_key

Values = dict[str, Any]  # one cell: a value for each swept key
# Checked as a float, but a whole number stays one.
Number = Annotated[float, WrapValidator(lambda n, check: n if type(n) is int else check(n))]

MAX_CELLS = 25_000
MAX_ADAPTIVE_TRIALS = 1_000
CORNERS_CHECKED = 2_000
DRAWS_PER_TRIAL = 20  # a small space has fewer distinct cells than trials


class Range(Settings):
    """A swept key's values from `low` to `high`, both included.

    It holds whole numbers if all its numbers are written as such.
    """

    low: Number = Field(description="A range is { low = 1, high = 9 }; other values go in a list.")
    high: Number = Field(description="The highest value, which is included.")
    step: Number | None = Field(
        None, gt=0, description="The distance between values. A grid needs it for real numbers."
    )
    log: bool = Field(False, description="Draw values evenly on a logarithmic scale.")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high. Swap them.")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("a log range starts above 0 and has no step.")
        return self

    @property
    def is_whole(self) -> bool:
        return all(isinstance(number, int) for number in (self.low, self.high, self.step or 1))

    @property
    def count(self) -> float:
        if not (self.step or self.is_whole):
            return math.inf
        return math.floor((self.high - self.low) / (self.step or 1) + 1e-9) + 1

    def __getitem__(self, place: int) -> float:
        return round(self.low + place * (self.step or 1), 12)

    def at(self, share: float) -> float:
        """Return the value that a uniform draw from [0, 1) stands for."""
        if self.log:
            value = self.low * ((self.high + self.is_whole) / self.low) ** share
            return math.floor(value) if self.is_whole else value
        if math.isinf(self.count):
            return self.low + share * (self.high - self.low)
        return self[math.floor(share * self.count)]


Axis = list[Any] | Range


class Strategy(Settings):
    """The keys of `[sweep]` that say how cells are drawn, and how many."""

    strategy: Literal["grid", "random", "optuna"] = Field(
        description="Every combination, seeded draws, or Optuna's TPE. The default is `grid`, "
        "or `random` if `trials` is given."
    )
    trials: int | None = Field(
        None,
        ge=1,
        le=MAX_CELLS,
        description="The cells to draw, or for `optuna` to propose in each outer fold.",
    )
    batch: int = Field(default=8, ge=1, description="Trials that each study proposes at a time.")

    @model_validator(mode="after")
    def _has_its_budget(self) -> Self:
        if (self.strategy == "grid") != (self.trials is None):
            raise ValueError("`trials` goes with the strategies random and optuna, which need it.")
        if self.strategy == "optuna" and (self.trials or 0) > MAX_ADAPTIVE_TRIALS:
            raise ValueError(f'optuna takes {MAX_ADAPTIVE_TRIALS} trials at most. Use "random".')
        return self


@dataclass(frozen=True)
class Space:
    """The values that each swept key can take, and the strategy that draws cells from them."""

    axes: dict[str, Axis]
    settings: Strategy

    def first(self) -> Values:
        """Return the cell in which each key has its first value."""
        return {key: axis[0] for key, axis in self.axes.items()}

    def probes(self) -> Iterator[Values]:
        """Yield a cell for each listed value and end of a range, with other keys at their first."""
        for key, values in self._extremes().items():
            yield from (self.first() | {key: value} for value in values)

    def corners(self) -> Iterator[Values]:
        """Yield every combination of the listed values and ends of ranges, or a sample if many."""
        corners = Space(dict(self._extremes()), Strategy(strategy="random", trials=CORNERS_CHECKED))
        few = math.prod(map(_count, corners.axes.values())) <= CORNERS_CHECKED
        return corners.grid() if few else corners.sample(seed=0)

    def _extremes(self) -> dict[str, list[Any]]:
        return {k: [a.low, a.high] if isinstance(a, Range) else a for k, a in self.axes.items()}

    def grid(self) -> Iterator[Values]:
        """Yield every combination of the values."""
        counts = [int(_count(axis)) for axis in self.axes.values()]
        for places in product(*map(range, counts)):
            yield {key: axis[at] for (key, axis), at in zip(self.axes.items(), places, strict=True)}

    def sample(self, seed: int) -> Iterator[Values]:
        """Yield distinct random cells. More trials start with the same, which stay cached."""
        assert self.settings.trials
        rng = np.random.default_rng(seed)
        seen: set[str] = set()
        for _ in range(DRAWS_PER_TRIAL * self.settings.trials):
            shares = zip(self.axes.items(), rng.random(len(self.axes)).tolist(), strict=True)
            values = {key: _at(axis, share) for (key, axis), share in shares}
            if repr(values) not in seen:
                seen.add(repr(values))
                yield values
            if len(seen) == self.settings.trials:
                return


def read_space(table: Any, source: str) -> Space:
    """Read and check a `[sweep]` table. `source` names its file in messages."""
    if not isinstance(table, dict) or not table.keys() - Strategy.model_fields.keys():
        raise InputError(
            f"{source} sweeps nothing. Add a [sweep] table, with a line such as "
            '"fusion.rule" = ["vote", "svm"].'
        )
    controls = {key: value for key, value in table.items() if key in Strategy.model_fields}
    controls.setdefault("strategy", "random" if "trials" in controls else "grid")
    axes: dict[str, Axis] = {}
    problems = Problems()
    for key, given in _flatten({k: v for k, v in table.items() if k not in controls}):
        with problems.gathered():
            axes[key] = _axis(key, given, source)
    with problems.gathered():
        settings = parse(Strategy, controls, source, within=["sweep"])
    problems.raise_any()
    if settings.strategy == "grid":
        _check_grid(axes, source)
    return Space(axes, settings)


def describe(value: Any) -> Any:
    """Write a swept value for one cell of a table."""
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return "+".join(value)
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each swept key in dotted form, since TOML nests unquoted dotted keys as tables."""
    for name, given in table.items():
        key = prefix + ".".join(split_key(name))
        if isinstance(given, dict) and any(isinstance(v, dict | list) for v in given.values()):
            yield from _flatten(given, f"{key}.")
        else:
            yield key, given


def _axis(key: str, given: Any, source: str) -> Axis:
    if isinstance(given, dict):
        return parse(Range, given, source, within=["sweep", key])
    if not isinstance(given, list) or not given:
        raise InputError(f"{source}: sweep.{key}: give a list of values, or a range.")
    return list({repr(value): value for value in given}.values())


def _check_grid(axes: dict[str, Axis], source: str) -> None:
    way_out = "Sample it instead: add `trials = 200` to [sweep]."
    if endless := [key for key, axis in axes.items() if math.isinf(_count(axis))]:
        raise InputError(f"{source}: sweep.{endless[0]} has no `step`, so no grid. {way_out}")
    if (n_cells := math.prod(map(_count, axes.values()))) > MAX_CELLS:
        raise InputError(
            f"{source}: the grid has {n_cells:,} cells, and the limit is {MAX_CELLS:,}. {way_out}"
        )


def _count(axis: Axis) -> float:
    return axis.count if isinstance(axis, Range) else len(axis)


def _at(axis: Axis, share: float) -> Any:
    return axis.at(share) if isinstance(axis, Range) else axis[int(share * len(axis))]
