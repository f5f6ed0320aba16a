"""Extracting the clips that a model is asked about, with no store and no cluster."""

from collections.abc import Generator
from contextlib import closing
from math import ceil

from paretofuse.allocator import keep_freed_memory
from paretofuse.errors import InputError, Problems
from paretofuse.features.base import Features
from paretofuse.features.datasets import extract_file, own_extractor, stack
from paretofuse.features.opening import HeldFile, Source
from paretofuse.features.settings import ExtractorSettings
from paretofuse.tracking import Tracker, untracked
from paretofuse.values import Dataset

# By the extractors' own estimates, which are for a slow core.
SECONDS_WORTH_PROCESSES, SECONDS_IN_A_BATCH = 20, 2

Outcome = Features | InputError | None


def extract_clips(
    name: str,
    settings: ExtractorSettings,
    sources: list[Source | None],
    track: Tracker = untracked,
    n_jobs: int = 1,
) -> Dataset:
    """One error names all the files that cannot be used."""
    is_long = settings.seconds_per_clip * sum(map(bool, sources)) >= SECONDS_WORTH_PROCESSES
    spread = is_long and n_jobs != 1
    clips, problems = [], Problems()
    outcomes = _in_processes(settings, sources, n_jobs) if spread else _in_turn(settings, sources)
    with closing(outcomes):
        for _, outcome in zip(track(sources, f"Extract {name}"), outcomes, strict=True):
            if isinstance(outcome, InputError):
                problems += outcome.problems
            else:
                clips.append(outcome)
    problems.raise_any()
    return stack(clips, sources)


def _in_turn(
    settings: ExtractorSettings, sources: list[Source | None]
) -> Generator[Outcome, None, None]:
    extractor = own_extractor(settings.extractor, settings.arguments()) if any(sources) else None
    with HeldFile() as held:
        for source in sources:
            try:
                yield extract_file(extractor, source, None, held) if extractor and source else None
            except InputError as error:
                yield error


def _in_processes(
    settings: ExtractorSettings, sources: list[Source | None], n_jobs: int
) -> Generator[Outcome, None, None]:
    from joblib import Parallel, delayed  # planning loads this module

    size = ceil(SECONDS_IN_A_BATCH / settings.seconds_per_clip)
    batches = (sources[at : at + size] for at in range(0, len(sources), size))
    parallel = Parallel(n_jobs, return_as="generator", batch_size=1)
    with closing(parallel(delayed(_batch)(settings, batch) for batch in batches)) as found:
        for outcomes in found:
            yield from outcomes


def _batch(settings: ExtractorSettings, sources: list[Source | None]) -> list[Outcome]:
    keep_freed_memory()
    return list(_in_turn(settings, sources))
