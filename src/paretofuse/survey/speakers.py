"""Signs that the speakers read from file names are not one name for each person."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from paretofuse.errors import some

EMOTION = re.compile(
    r"ang(er|ry)?|bored(om)?|calm|contempt|dis(gust(ed)?)?|fear?(ful)?|hap(py|piness)?|joy"
    r"|neu(tral)?|sad(ness)?|sur(prised?)?",
    re.I,
)
MOST_FILES_OF_A_TYPO = 2
TYPO_RATIO = 5  # the name that was meant has at least this many times as many files


class Sample(NamedTuple):
    path: str
    speaker: str
    label: str


def contains_label(names: Collection[str], labels: Collection[str]) -> bool:
    """Whether most of these names hold a class's name, as OAF_angry does."""
    words = [label.casefold() for label in labels if len(label) > 2 and label.isalpha()]
    return 2 * sum(any(word in name.casefold() for word in words) for name in names) > len(names)


def speaker_problems(samples: list[Sample]) -> Iterator[str]:
    """One person under several names would be in both training and testing."""
    yield from _one_name_for_each_class(samples)
    yield from misspelt_speakers(samples)


def misspelt_speakers(samples: list[Sample]) -> Iterator[str]:
    """Describe each name with next to no files that is nearly a common name."""
    counts = Counter(sample.speaker for sample in samples)
    meant = {}
    for name in sorted(name for name in counts if counts[name] <= MOST_FILES_OF_A_TYPO):
        # Numbered names are close to each other by design.
        common = [
            other
            for other, count in counts.items()
            if count >= TYPO_RATIO * counts[name] and _digits(other) == _digits(name)
        ]
        if close := get_close_matches(name, common, n=1, cutoff=0.75):
            meant[name] = close[0]
    people = sorted(counts.keys() - meant.keys())
    for name, other in meant.items():
        paths = [sample.path for sample in samples if sample.speaker == name]
        yield (
            f"The speaker {name!r} is only in {some(paths)}, and looks like a slip for {other!r}. "
            f"That leaves {len(people)} speakers: {some(people)}. "
            "Rename the file, or take the speaker from a folder's name."
        )


def _one_name_for_each_class(samples: list[Sample]) -> Iterator[str]:
    pairs = {(sample.speaker, sample.label) for sample in samples}
    names = defaultdict(set)  # by what is left without the label
    for speaker, label in pairs:
        if label.isalpha() and (rest := re.sub(re.escape(label), "", speaker, flags=re.I)):
            names[rest.strip("-_ .")].add(speaker)
    people = {rest: own for rest, own in names.items() if len(own) > 1}
    if 2 * sum(map(len, people.values())) <= len({speaker for speaker, _ in pairs}):
        return
    if all(_is_numbered_within_class(speaker, label) for speaker, label in pairs):
        return
    example = max(sorted(map(sorted, people.values())), key=len)
    yield (
        f"The speakers' names hold the label, so {some(example)} would count as different people. "
        f"Without it there are {len(people)} speakers: {some(sorted(people))}. "
        "Leave the label out of {speaker} in --pattern."
    )


def _is_numbered_within_class(speaker: str, label: str) -> bool:
    """control_01 and patient_01 are two people, but angry_01 and sad_01 are one."""
    numbered = re.fullmatch(rf"{re.escape(label)}[-_ .]*[a-z]*\d+", speaker, re.I)
    return bool(numbered) and not EMOTION.fullmatch(label)


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)
