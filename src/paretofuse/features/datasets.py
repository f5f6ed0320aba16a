"""From users' files to a modality's dataset."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod
from threading import get_ident
from typing import Any

import numpy as np

from paretofuse.corpus.formats import content
from paretofuse.errors import ClipProblem, InputError, NoTrackError
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.opening import HeldFile, Source, opened
from paretofuse.values import Dataset, Floats

EXTRACTORS_KEPT = 16


def own_extractor(name: str, arguments: dict[str, Any]) -> ClipExtractor:
    """This thread's: extractors are slow to build, and not safe to share."""
    return _built(name, json.dumps(arguments), get_ident())


@lru_cache(EXTRACTORS_KEPT)
def _built(name: str, arguments: str, thread: int) -> ClipExtractor:
    return EXTRACTORS.build(name, json.loads(arguments))


def inspect_file(extractor: ClipExtractor, url: str, held: HeldFile | None = None) -> None:
    with opened(url, None, held) as file, suppress(NoTrackError):
        extractor.inspect(file)


def extract_file(
    extractor: ClipExtractor,
    source: Source,
    digest: str | None = None,
    held: HeldFile | None = None,
) -> Features | None:
    with opened(source, digest, held) as file, suppress(NoTrackError):
        return extractor.extract(file)
    return None


def read_table(
    extractor: str,
    arguments: dict[str, Any],
    url: Source,
    digest: str | None = None,
    *,
    ids: list[str],
    reserved: Sequence[str],
    is_manifest: bool,
    allow_strays: bool = False,
) -> Dataset:
    with opened(url, digest) as file:
        return EXTRACTORS.build(extractor, arguments).read(
            content(file),
            ids=ids,
            reserved=reserved,
            is_manifest=is_manifest,
            allow_strays=allow_strays,
        )


def stack(clips: Sequence[Features | None], urls: Iterable[Source | None]) -> Dataset:
    """One row a clip; None is a clip without this modality."""
    layouts = Layouts()
    numbers = [layouts.number(clip) if clip else None for clip in clips]
    if not layouts.examples:
        return Dataset(np.empty((len(clips), 0), np.float32), np.zeros(len(clips), bool), [])
    commonest = Counter(n for n in numbers if n is not None).most_common(1)[0][0]
    usual = layouts.examples[commonest]
    if problems := [
        mismatched_columns(str(url), prod(clip.shape), prod(usual.shape))
        for url, clip, number in zip(urls, clips, numbers, strict=True)
        if clip and number != commonest
    ]:
        raise InputError(*problems)
    present = np.array([clip is not None for clip in clips])
    if usual.is_sequence:
        offsets = np.cumsum([0, *(len(clip.values) if clip else 0 for clip in clips)])
        steps = np.concatenate([clip.values for clip in clips if clip])
        stamps = [clip.times for clip in clips if clip and clip.times is not None]
        times = np.concatenate(stamps) if stamps else None
        return Dataset(steps, present, usual.names, offsets, times)
    filler = np.zeros_like(usual.values)
    values = np.stack([clip.values if clip else filler for clip in clips])
    return Dataset(values, present, usual.names)


def mismatched_columns(url: str, width: int, usual_width: int) -> ClipProblem:
    return ClipProblem(
        url,
        f"its {width} features are not the {usual_width} of the other files. "
        "Give all files the same columns.",
    )


def no_file_has_it(first_url: str) -> str:
    return (
        f"No file has this modality, starting with {first_url}. Check its `extractor` and `column`."
    )


def mean_step(steps: Floats) -> Floats:
    """Average the known values in double precision, so that a constant keeps its exact value."""
    known = ~np.isnan(steps)
    with np.errstate(invalid="ignore"):
        return (steps.sum(axis=0, dtype=float, where=known) / known.sum(axis=0)).astype(np.float32)


def unstack(dataset: Dataset) -> list[Features | None]:
    """The clips that `stack` was given."""
    clips: list[Features | None] = [None] * len(dataset.present)
    for row in np.flatnonzero(dataset.present):
        own = row if dataset.offsets is None else slice(*dataset.offsets[row : row + 2])
        times = None if dataset.times is None else dataset.times[own]
        clips[row] = Features(dataset.values[own], dataset.names, times)
    return clips


def derive(dataset: Dataset, extractor: str, arguments: dict[str, Any]) -> Dataset:
    """A modality's dataset from that of its settings' `source()`."""
    deriver = EXTRACTORS.build(extractor, arguments)
    clips = [clip and deriver.derive(clip) for clip in unstack(dataset)]
    return stack(clips, [None] * len(clips))


def merge(parts: Sequence[Dataset]) -> Dataset:
    """One dataset from several with the same rows, each of which may hold some of the samples."""
    clips = [next(filter(None, each), None) for each in zip(*map(unstack, parts), strict=True)]
    return stack(clips, [None] * len(clips))


class Layouts:
    """Numbers the distinct shapes and feature names among clips."""

    def __init__(self) -> None:
        self.examples: list[Features] = []

    def number(self, clip: Features) -> int:
        for number, known in enumerate(self.examples):
            same_names = clip.names is known.names or clip.names == known.names
            if same_names and clip.shape == known.shape:
                return number
        self.examples.append(clip)
        return len(self.examples) - 1
