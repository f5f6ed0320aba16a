"""Auditing the files of one manifest column, for damage, mismatched columns and duplicates."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from paretofuse.audit import audio, video
from paretofuse.audit.findings import (
    UNKNOWN,
    Findings,
    duplicate_problems,
    equal_ids,
    holdout_units,
)
from paretofuse.audit.leaks import has_only_codes
from paretofuse.audit.probes import FileSummary, part_read_by, unpacked
from paretofuse.audit.tables import EqualRows, UserTable, audit_columns, audit_rows, linked_sets
from paretofuse.corpus.channels import unit_problems
from paretofuse.corpus.segments import split_digest
from paretofuse.errors import ClipProblem, Problem, format_list
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.datasets import absent_modality_message, mismatched_columns
from paretofuse.features.extraction import extract_file
from paretofuse.features.tables.settings import ClipSequenceSettings, ClipTableSettings
from paretofuse.inputs.corpus import Corpus

MAX_SECONDS_APART = 1.0  # between two copies, one of which may have been trimmed or padded


class InspectedFile(NamedTuple):
    """One sample's file, with a summary of what it holds."""

    row: int
    clip: str
    digest: str
    summary: FileSummary


def audit_files(
    corpus: Corpus,
    modalities: dict[str, ClipSettings],
    files: list[InspectedFile],
    has_labels: bool,
) -> Findings:
    """Find all that is wrong with one column's files, for the modalities that read them."""
    findings = Findings(unreadable(files))
    readable = [each for each in files if not each.summary.problem]
    findings.problems += unit_problems({each.clip: each.summary.units for each in readable})
    equal_by_chance = set()
    for name, modality in modalities.items():
        having = [f for f in readable if part_read_by(name, modality) not in f.summary.lacks]
        if files and not having and len(readable) == len(files):
            findings.problems.append(absent_modality_message(files[0].clip))
        findings.lengths[name] = lengths = [0] * len(corpus.labels)
        for row, _, _, summary in having:
            lengths[row] = summary.tables[name]["steps"] if name in summary.tables else UNKNOWN
        if not (usual := _in_the_usual_layout(name, having)):
            continue
        rows, width = {each.row for each in usual}, len(usual[0].summary.means(name))
        for file in (file for file in having if file.row not in rows):
            n_columns = len(file.summary.means(name))
            findings.problems.append(mismatched_columns(file.clip, n_columns, width))
        if has_labels and isinstance(modality, ClipTableSettings | ClipSequenceSettings):
            audit_columns(table := _as_table(name, modality, usual), corpus, findings)
            if isinstance(modality, ClipTableSettings) and has_only_codes(table.values):
                audit_rows(table, corpus, findings)
                equal_by_chance.add(name)
    if equal_by_chance != modalities.keys():
        _audit_copies(corpus, readable, findings)
    return findings


def unreadable(files: list[InspectedFile]) -> list[Problem]:
    """Return a problem for each file that could not be read."""
    return [ClipProblem(each.clip, each.summary.problem) for each in files if each.summary.problem]


def _audit_copies(corpus: Corpus, readable: list[InspectedFile], findings: Findings) -> None:
    units = holdout_units(corpus)[1]
    shared = [same for same in copies_among(readable) if len({units[f.row] for f in same}) > 1]
    if not corpus.settings.allow_duplicates:
        for copies in shared:
            findings.problems += duplicate_problems(corpus, {f.row: f.clip for f in copies})
    elif shared:
        named = format_list([equal_ids(corpus, [each.row for each in copies]) for copies in shared])
        findings.notices.append(
            "corpus.allow_duplicates lets one recording be in both training and testing, which "
            f"may flatter the score: {named}."
        )


def copies_among(files: list[InspectedFile]) -> list[list[InspectedFile]]:
    """Return the sets of samples that hold one recording, however each was saved."""
    # A tracker that finds no face writes the same empty table for anybody.
    files = [each for each in files if not each.summary.problem and not each.summary.is_blank]
    alike = chain(
        _equal([each.summary.samples for each in files]),
        _same_media([each.summary for each in files]),
        _same_features(files),
    )
    # Segments of one file may overlap, as turns in a dialogue do, and the manifest says so openly.
    sources = [split_digest(each.digest)[0] for each in files]
    pairs = [pair for pair in alike if sources[pair[0]] != sources[pair[1]]]
    pairs += _equal([each.digest for each in files])
    return [[files[place] for place in copies] for copies in linked_sets(pairs, len(files))]


def _equal(digests: list[str]) -> Iterator[tuple[int, int]]:
    firsts: dict[str, int] = {}
    return ((firsts.setdefault(d, place), place) for place, d in enumerate(digests) if d)


def _same_media(summaries: list[FileSummary]) -> Iterator[tuple[int, int]]:
    sounds = audio.matching_pairs([summary.signature for summary in summaries])
    videos = video.matching_pairs([unpacked(summary.thumbnails, np.uint8) for summary in summaries])
    for first, second in chain(sounds, videos):
        if (
            abs((summaries[first].seconds or 0) - (summaries[second].seconds or 0))
            <= MAX_SECONDS_APART
        ):
            yield first, second


def _same_features(files: list[InspectedFile]) -> Iterator[tuple[int, int]]:
    places = {each.row: place for place, each in enumerate(files)}
    for name in sorted({name for each in files for name in each.summary.tables}):
        usual = _in_the_usual_layout(name, files)
        equal = EqualRows(np.stack([each.summary.means(name) for each in usual]))
        for first, *others in equal.beyond_chance(equal.sets) if equal.is_measured else ():
            yield from ((places[usual[first].row], places[usual[other].row]) for other in others)


def _in_the_usual_layout(name: str, files: list[InspectedFile]) -> list[InspectedFile]:
    """Pick the files from which a modality gets the features that it gets from most."""
    having = [each for each in files if name in each.summary.tables]
    usual = dict(Counter(each.summary.tables[name]["layout"] for each in having).most_common(1))
    return [each for each in having if each.summary.tables[name]["layout"] in usual]


def _as_table(name: str, modality: ClipSettings, files: list[InspectedFile]) -> UserTable:
    example = extract_file(modality.build(), files[0].clip)  # for the names, which no summary holds
    assert example
    rows = np.array([each.row for each in files])
    values = np.stack([each.summary.means(name) for each in files])
    return UserTable(name, f"{files[0].clip} and the other files", example.names, rows, values)
