"""What an audit finds, and how it words a duplicate that is in both training and testing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from paretofuse.errors import ClipProblem, Problem
from paretofuse.inputs.corpus import Corpus

UNKNOWN = 2**31  # more steps than any learner asks for
HOW_TO_ALLOW = "or if it is meant to be shared, set corpus.allow_duplicates = true."
MAX_IDS_EQUATED = 5


@dataclass
class Findings:
    """What the audit found in one table or one column of files.

    Attributes
    ----------
    problems : the reasons for which a run is refused.
    notices : what the run's report states.
    lengths : by modality, each sample's number of steps. It is 0 if the sample lacks the modality,
        and UNKNOWN if that is no sequence or only the extraction can tell.
    """

    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    lengths: dict[str, list[int]] = field(default_factory=dict)


def holdout_units(corpus: Corpus) -> tuple[str, list[str]]:
    """Return the name of what the folds keep whole, such as the speaker, and each sample's."""
    settings = corpus.settings
    if corpus.groups is not None:
        return settings.group, corpus.groups
    if corpus.parts is not None:
        return settings.fold or settings.split or "", corpus.parts
    if corpus.recordings is not None:
        return "file", corpus.recordings
    return "id", corpus.manifest.ids


def equal_ids(corpus: Corpus, rows: Sequence[int]) -> str:
    """Write these rows' ids as "a = b = c", for a message about duplicates."""
    ids = [corpus.manifest.ids[row] for row in rows[:MAX_IDS_EQUATED]]
    return " = ".join(ids) + " = …" * (len(rows) > MAX_IDS_EQUATED)


def duplicate_problems(corpus: Corpus, copies: dict[int, str]) -> Iterator[ClipProblem]:
    """Given one recording's clip in each row, refuse them all: any may be the misfiled one."""
    what, units = holdout_units(corpus)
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
