"""Matching names as people type them: in two ways for one thing, or by a pattern."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from unicodedata import normalize


def spelling(value: str) -> str:
    """Normalise a name, ignoring case, spacing, leading zeros and a final full stop."""
    words = " ".join(normalize("NFKC", value).casefold().split())
    visible = "".join(filter(str.isprintable, words))
    number = re.fullmatch(r"0*(\d+)(?:\.0*)?", visible)
    return number[1] if number else visible.removesuffix(".") or visible


def name_parts(value: str) -> tuple[str, ...]:
    """Split a person's name into words and numbers, which are the same for S1, S01 and s_1."""
    parts = re.findall(r"\d+|[^\d\s_.-]+", spelling(value))
    return tuple(part.lstrip("0") or "0" if part.isdigit() else part for part in parts)


def spelling_problems(
    column: str, values: list[str], key: Callable[[str], object] = spelling
) -> Iterator[str]:
    """Yield a message for each set of values that differ only in spelling, such as 03 and 3.

    They may be one thing or two, and one speaker taken for two would leak across folds.
    """
    spellings = defaultdict(list)
    for value in sorted(set(values)):
        spellings[key(value.strip('"') or value)].append(value)  # a stray quote makes no new name
    for alike in spellings.values():
        if len(alike) > 1:
            yield (
                f"{column} holds {' and '.join(map(repr, alike))}. "
                "Spell them alike if they are the same, or further apart if they are not."
            )


def fits_pattern(name: str, pattern: str) -> bool:
    """Match a name against a wildcard pattern. Brackets are literal, as names often have them."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))
