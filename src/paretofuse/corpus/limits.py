"""The most that an input may hold. docs/limits.md gives the same figures."""

from typing import NamedTuple

from paretofuse.errors import ContentError


class Limit(NamedTuple):
    """A size limit, with advice for a user whose file exceeds it."""

    most: int
    unit: str
    advice: str

    def __str__(self) -> str:
        return f"{self.most:,} {self.unit}"

    def check(self, found: float) -> None:
        """Raise ContentError if `found` is over the limit."""
        if found > self.most:
            raise ContentError(f"it is over the limit of {self}. {self.advice}")


CLIP_HOURS = Limit(24, "hours", "Split it, or list segments of it with `start` and `end`.")
FRAME_SIDE = Limit(8192, "pixels a side", "Scale the video down.")
# Excel may save all 1,048,576 rows of a sheet, however few of them are filled.
MANIFEST_ROWS = Limit(2_000_000, "rows", "Take a sample of them.")
TABLE_ROWS = Limit(100_000_000, "rows", "Split it.")
TABLE_COLUMNS = Limit(100_000, "columns", "Give it a row a sample, or fewer features.")
TABLE_CELLS = Limit(500_000_000, "cells", "Split it.")
TABLE_MEGABYTES = Limit(4000, "MB", "Split it.")
WORKBOOK_CELLS = Limit(
    10_000_000, "cells", "Delete any stray cell far from the table, or save it as CSV."
)
WORKBOOK_MEGABYTES = Limit(1000, "MB unpacked", "Save it as CSV or Parquet.")
