"""Fuzzy labels: each of several raters names a class, in a manifest column of their own."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from paretofuse.corpus.manifest import Manifest
from paretofuse.errors import format_list


@dataclass(frozen=True)
class Votes:
    counts: list[Counter[str]]  # a sample's votes by class

    @classmethod
    def read(
        cls, manifest: Manifest, raters: list[str], renaming: Mapping[str, str] | None = None
    ) -> "Votes":
        """An empty cell casts no vote, nor does a label that `renaming` has dropped."""
        rows = zip(*map(manifest.column, raters), strict=True)
        if renaming is None:
            return cls([Counter(filter(None, row)) for row in rows])
        return cls([Counter(renaming[v] for v in row if v and v in renaming) for row in rows])

    def labels(self) -> set[str]:
        return {label for counts in self.counts for label in counts}

    def majority(self) -> list[str]:
        """A tie goes to the first class by name, and a sample with no vote gets ""."""
        return [max(sorted(counts), key=counts.__getitem__, default="") for counts in self.counts]

    def memberships(self, labels: list[str]) -> list[list[float]]:
        """Each class's share of the votes for any class. With none, the sample's label has all."""
        classes = sorted(set(labels))
        shares = []
        for counts, label in zip(self.counts, labels, strict=True):
            cast = counts if any(counts[name] for name in classes) else Counter([label])
            total = sum(cast[name] for name in classes)
            shares.append([cast[name] / total for name in classes])
        return shares

    def problems(self, manifest: Manifest) -> list[str]:
        lines = [n for n, votes in zip(manifest.rows.index, self.counts, strict=True) if not votes]
        if not lines:
            return []
        where = format_list(sorted(lines), most=20)
        return [
            f"{manifest.url}: no rater has voted on line {where}. Add a vote, or remove the row."
        ]

    def notices(self, ids: list[str], labels: list[str], decide_labels: bool) -> list[str]:
        notices = []
        tied = [
            name
            for name, counts in zip(ids, self.counts, strict=True)
            if list(counts.values()).count(max(counts.values(), default=0)) > 1
        ]
        if tied and decide_labels:
            notices.append(
                f"The raters are tied on {len(tied)} samples ({format_list(tied)}). "
                "Each is scored as the first of its tied classes by name."
            )
        if strays := sorted(self.labels() - set(labels)):
            notices.append(
                f"No sample's class is {format_list(strays)}, so those votes do not count."
            )
        return notices
