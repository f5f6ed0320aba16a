"""One recording under two speakers would be in both training and testing."""

from collections.abc import Iterator, Sequence

from paretofuse.errors import ClipProblem
from paretofuse.inputs.corpus import Corpus

HOW_TO_ALLOW = "or if it is meant to be shared, set corpus.allow_duplicates = true."
MOST_IDS_EQUATED = 5


def held_apart(corpus: Corpus) -> tuple[str, list[str]]:
    """Name what the folds keep whole, and each sample's."""
    settings = corpus.settings
    if corpus.groups is not None:
        return settings.group, corpus.groups
    if corpus.parts is not None:
        return settings.fold or settings.split or "", corpus.parts
    if corpus.recordings is not None:
        return "file", corpus.recordings
    return "id", corpus.manifest.ids


def equated(corpus: Corpus, rows: Sequence[int]) -> str:
    ids = [corpus.manifest.ids[row] for row in rows[:MOST_IDS_EQUATED]]
    return " = ".join(ids) + " = …" * (len(rows) > MOST_IDS_EQUATED)


def duplicate_problems(corpus: Corpus, copies: dict[int, str]) -> Iterator[ClipProblem]:
    """Given one recording's clip in each row, refuse them all: any may be the misfiled one."""
    what, units = held_apart(corpus)
    first = next(iter(copies))
    second = next((row for row in copies if units[row] != units[first]), None)
    if second is None:
        return
    for row, clip in copies.items():
        twin = second if units[row] == units[first] else first
        yield ClipProblem(
            clip,
            f"this recording of {what} {units[row]} is also that of {what} {units[twin]} "
            f"({copies[twin]}), which would flatter the score. Remove one, {HOW_TO_ALLOW}",
        )
