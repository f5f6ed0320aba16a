"""One recording under two speakers would be in both training and testing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from paretofuse.errors import ClipProblem, InputError
from paretofuse.experiment.corpus import Corpus
from paretofuse.features.catalog import TABLE_SUFFIXES, ClipSettings
from paretofuse.features.datasets import extract_file


def held_apart(corpus: Corpus) -> tuple[str, list[str]]:
    """What the folds keep whole, and each sample's."""
    settings = corpus.settings
    if corpus.groups is not None:
        return settings.group, corpus.groups
    if corpus.parts is not None:
        return settings.fold or settings.split or "", corpus.parts
    return "id", corpus.manifest.ids


def duplicate_problems(
    corpus: Corpus, modality: ClipSettings, clips: Sequence[str | None], digests: Mapping[str, str]
) -> Iterator[str]:
    """A problem for every copy, for nothing says which of them is filed rightly."""
    if corpus.settings.allow_duplicates:
        return
    what, units = held_apart(corpus)
    copies: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for clip, unit in zip(clips, units, strict=True):
        if clip and clip in digests:
            copies[digests[clip]].append((clip, unit))
    for own in copies.values():
        first = own[0]
        second = next((copy for copy in own if copy[1] != first[1]), None)
        if second and not _is_blank(modality, first[0]):
            for clip, unit in own:
                twin, other = second if unit == first[1] else first
                yield ClipProblem.of(
                    clip,
                    f"this recording of {what} {unit} is also that of {what} {other} ({twin}), "
                    "which would flatter the score. Remove one, or if it is meant to be shared, "
                    "set corpus.allow_duplicates = true.",
                )


def _is_blank(modality: ClipSettings, clip: str) -> bool:
    """A tracker that finds no face writes the same empty table for anybody."""
    if not set(modality.suffixes) & set(TABLE_SUFFIXES):
        return False
    try:
        reader = modality.build()
        return extract_file(reader, clip) is None
    except InputError:  # it is refused for that instead
        return True
