"""Finding rows of features that are copies of one another, and not equal by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from paretofuse.values import Floats, Ints

# With this many measured columns, rows are compared on those, to within their rounding.
FEWEST_MEASUREMENTS = 5
FEWEST_VALUES = 10  # of a measured column
TOLERANCE = 0.01  # of a column's deviation, as a root mean square
ISOLATION = 10  # how many times farther than a copy any other row lies
FEWEST_DIFFERENCES = 3  # in other tables, the columns in which a copy differs from any other row
MOST_CHANCE = 1e-3
PROJECTIONS = 8
MOST_SETS_EXAMINED = 50


def linked_sets(pairs: Sequence[tuple[int, int]] | Ints, n_items: int) -> list[Ints]:
    """Return the sets of two or more items that these pairs link."""
    links = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(n_items, n_items))
    owners = connected_components(graph, directed=False)[1]
    linked = np.flatnonzero(np.bincount(owners)[owners] > 1)
    return [linked[own] for own in pd.Series(linked).groupby(owners[linked]).indices.values()]


class EqualRows:
    """The sets of equal rows in (samples, columns), in which NaN is an empty cell."""

    def __init__(self, values: Floats) -> None:
        table = pd.DataFrame(values)
        n_values = table.nunique()
        measured = n_values >= FEWEST_VALUES
        self.is_measured = measured.sum() >= FEWEST_MEASUREMENTS
        table = table.loc[:, measured if self.is_measured else n_values > 1]
        self._rows = ((table - table.mean()) / table.std()).fillna(0).to_numpy(np.float32)
        sets = linked_sets(self._pairs(table), len(values)) if table.size else []
        # A program may write a row of zeros for every clip on which it fails.
        self.sets = [rows for rows in sets if len(np.unique(values[rows[0]])) > 1]

    def beyond_chance(self, sets: list[Ints]) -> list[Ints]:
        """Keep the sets that chance does not explain. Of very many, a sample speaks for all."""
        examined = sets[:: max(1, len(sets) // MOST_SETS_EXAMINED)]
        test = self._is_isolated if self.is_measured else self._is_improbable
        copies = [rows for rows in examined if test(rows)]
        return sets if len(copies) > len(examined) / 2 else copies

    def _pairs(self, table: pd.DataFrame) -> Ints:
        """Link each row to the first that equals it, and to its nearest if that is very near."""
        codes = pd.util.hash_pandas_object(table, index=False).factorize()[0]
        firsts = np.unique(codes, return_index=True)[1]
        pairs = np.column_stack([np.arange(len(codes)), firsts[codes]])
        if not self.is_measured:
            return pairs
        axes = np.random.default_rng(0).normal(size=(table.shape[1], PROJECTIONS))
        points = self._rows[firsts] @ (axes / np.sqrt(axes.size)).astype(np.float32)
        nearest = KDTree(points).query(points, [2], distance_upper_bound=TOLERANCE)[1][:, 0]
        found = nearest < len(points)
        return np.vstack([pairs, np.column_stack([firsts[found], firsts[nearest[found]]])])

    def _is_isolated(self, rows: Ints) -> bool:
        distances = np.linalg.norm(self._rows - self._rows[rows[0]], axis=1)
        others = np.delete(distances, rows)
        return bool(len(others) and others.min() > ISOLATION * distances[rows].max())

    def _is_improbable(self, rows: Ints) -> bool:
        """Where chance makes rows equal, their values are common or other rows nearly match."""
        same = self._rows == self._rows[rows[0]]
        differences = np.delete((~same).sum(axis=1), rows)
        return bool(
            len(same) * same.mean(axis=0).prod() < MOST_CHANCE
            and differences.min(initial=same.shape[1]) >= FEWEST_DIFFERENCES
        )
