"""Matching names as people type them: in two ways for one thing, or by a pattern."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from unicodedata import normalize


def spelling(value: str) -> str:
    """The same for values that differ in case, spacing, leading zeros or a final full stop."""
    words = " ".join(normalize("NFKC", value).casefold().split())
    visible = "".join(filter(str.isprintable, words))
    number = re.fullmatch(r"0*(\d+)(?:\.0*)?", visible)
    return number[1] if number else visible.removesuffix(".") or visible


def name_parts(value: str) -> tuple[str, ...]:
    """The words and numbers in a person's name, which are the same for S1, S01 and s_1."""
    parts = re.findall(r"\d+|[^\d\s_.-]+", spelling(value))
    return tuple(part.lstrip("0") or "0" if part.isdigit() else part for part in parts)


def spelling_problems(
    column: str, values: list[str], key: Callable[[str], object] = spelling
) -> Iterator[str]:
    """Anger and anger, or 03 and 3, may be one thing or two. One speaker taken for two leaks."""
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
    """Brackets are common in transcripts and in openSMILE's names, so they are no wildcards."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))
