"""Reading the clips and tables that a model is asked about, with no store and no cluster."""

from collections.abc import Collection, Generator
from contextlib import closing
from dataclasses import replace
from math import ceil

import numpy as np

from paretofuse.allocator import keep_freed_memory
from paretofuse.corpus.manifest import read_manifest
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.spelling import spelling
from paretofuse.errors import InputError, Problems, format_list
from paretofuse.features.base import Features
from paretofuse.features.catalog import EXTRACTORS, ExtractorSettings
from paretofuse.features.datasets import merge, stack
from paretofuse.features.extraction import (
    HeldFile,
    Source,
    cached_extractor,
    extract_file,
    read_table,
)
from paretofuse.model.inputs import Inputs, TableInput
from paretofuse.tracking import Tracker, untracked
from paretofuse.values import Dataset, Modality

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
                problems += outcome.args
            else:
                clips.append(outcome)
    problems.raise_any()
    return stack(clips, sources)


def read_tables(found: Inputs, name: str, modality: Modality) -> Dataset:
    """A modality's features from one table or several, each of which may hold some samples."""
    settings, ids, parts = EXTRACTORS.parse(modality.settings), list(found.clips), []
    arguments = settings.arguments() | {"columns": modality.names, "exclude": []}
    for source, only, _ in found.tables[name]:
        part = read_table(
            settings.extractor,
            arguments,
            source,
            ids=ids,
            reserved=(),
            is_manifest=source in found.listings,
            allow_strays=True,
        )
        if only is not None:
            part = replace(part, present=part.present & [sample in only for sample in ids])
        parts.append(part)
    sources = [table.source for table in found.tables[name]]
    counts = np.sum([part.present for part in parts], axis=0)
    if twice := [ids[row] for row in np.flatnonzero(counts > 1)]:
        raise InputError(
            f"{format_list(sources)} both have {name} for {format_list(twice)}. Give each id once."
        )
    if lacking := [ids[row] for row in np.flatnonzero(counts == 0)]:
        _require_same_ids(found.tables[name], getattr(settings, "id_column", "id"), ids, lacking)
    return merge(parts)


def _require_same_ids(
    tables: list[TableInput], column: str, ids: list[str], lacking: list[str]
) -> None:
    """A sample whose row is there as 7 for 007 would otherwise go without this modality."""
    listed = {as_id(sample): table.source for table in tables for sample in _ids_in(table, column)}
    by_spelling = {spelling(sample): sample for sample in listed}
    for sample in map(as_id, lacking):
        if sample not in listed and (alike := by_spelling.get(spelling(sample))):
            raise InputError(
                f"{listed[alike]} has no row for {sample!r}, but one for {alike!r}. Spell ids "
                "alike in all inputs, or give a sample with no features an empty row."
            )
    named = [table.source for table in tables if table.only is None]
    if named and lacking == ids and listed.keys().isdisjoint(map(as_id, ids)):
        raise InputError(
            f"{format_list(named)} has no row for {format_list(ids)}, while its own ids are "
            f"{format_list(list(listed))}. Give the samples the same ids in all inputs."
        )


def _ids_in(table: TableInput, column: str) -> Collection[str]:
    if table.ids is not None:
        return table.ids
    rows = read_manifest(str(table.source), [column], [])
    return rows.column(column) if rows.has(column) else rows.ids


def _in_turn(
    settings: ExtractorSettings, sources: list[Source | None]
) -> Generator[Outcome, None, None]:
    extractor = cached_extractor(settings.extractor, settings.arguments()) if any(sources) else None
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
