"""What is refused among the files of one manifest column, once each has been read to the end."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from paretofuse.audit import pictures, signatures
from paretofuse.audit.duplicates import duplicate_problems, equated, held_apart
from paretofuse.audit.equal_rows import EqualRows, linked_sets
from paretofuse.audit.findings import UNKNOWN, Findings
from paretofuse.audit.leaks import has_only_codes
from paretofuse.audit.probes import Look, part_read_by, unpacked
from paretofuse.audit.tables import UserTable, audit_columns, audit_rows
from paretofuse.corpus.channels import unit_problems
from paretofuse.corpus.segments import split_digest
from paretofuse.errors import ClipProblem, Problem, format_list
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.datasets import absent_modality_message, mismatched_columns
from paretofuse.features.extraction import extract_file
from paretofuse.features.tables.settings import ClipSequenceSettings, ClipTableSettings
from paretofuse.inputs.corpus import Corpus

MOST_SECONDS_APART = 1.0  # between two copies, one of which may have been trimmed or padded


class Seen(NamedTuple):
    row: int
    clip: str
    digest: str
    look: Look


def audit_files(
    corpus: Corpus, modalities: dict[str, ClipSettings], seen: list[Seen], has_labels: bool
) -> Findings:
    found = Findings(unreadable(seen))
    readable = [each for each in seen if not each.look.problem]
    found.problems += unit_problems({each.clip: each.look.units for each in readable})
    equal_by_chance = set()
    for name, modality in modalities.items():
        having = [each for each in readable if part_read_by(name, modality) not in each.look.lacks]
        if seen and not having and len(readable) == len(seen):
            found.problems.append(absent_modality_message(seen[0].clip))
        found.lengths[name] = lengths = [0] * len(corpus.labels)
        for row, _, _, look in having:
            lengths[row] = look.tables[name]["steps"] if name in look.tables else UNKNOWN
        if not (usual := _in_the_usual_layout(name, having)):
            continue
        rows, width = {each.row for each in usual}, len(usual[0].look.means(name))
        odd = [each for each in having if each.row not in rows]
        found.problems += [mismatched_columns(s.clip, len(s.look.means(name)), width) for s in odd]
        if has_labels and isinstance(modality, ClipTableSettings | ClipSequenceSettings):
            audit_columns(table := _as_table(name, modality, usual), corpus, found)
            if isinstance(modality, ClipTableSettings) and has_only_codes(table.values):
                audit_rows(table, corpus, found)
                equal_by_chance.add(name)
    if equal_by_chance != modalities.keys():
        _audit_copies(corpus, readable, found)
    return found


def unreadable(seen: list[Seen]) -> list[Problem]:
    return [ClipProblem(each.clip, each.look.problem) for each in seen if each.look.problem]


def _audit_copies(corpus: Corpus, readable: list[Seen], found: Findings) -> None:
    units = held_apart(corpus)[1]
    shared = [own for own in copies_among(readable) if len({units[s.row] for s in own}) > 1]
    if not corpus.settings.allow_duplicates:
        for own in shared:
            found.problems += duplicate_problems(corpus, {each.row: each.clip for each in own})
    elif shared:
        named = format_list([equated(corpus, [each.row for each in own]) for own in shared])
        found.notices.append(
            "corpus.allow_duplicates lets one recording be in both training and testing, which "
            f"may flatter the score: {named}."
        )


def copies_among(seen: list[Seen]) -> list[list[Seen]]:
    """Return the sets of samples that hold one recording, however each was saved."""
    # A tracker that finds no face writes the same empty table for anybody.
    seen = [each for each in seen if not each.look.problem and not each.look.is_blank]
    alike = chain(
        _equal([each.look.samples for each in seen]),
        _same_media([each.look for each in seen]),
        _same_features(seen),
    )
    # Segments of one file may overlap, as turns in a dialogue do, and the manifest says so openly.
    files = [split_digest(each.digest)[0] for each in seen]
    pairs = [pair for pair in alike if files[pair[0]] != files[pair[1]]]
    pairs += _equal([each.digest for each in seen])
    return [[seen[place] for place in own] for own in linked_sets(pairs, len(seen))]


def _equal(digests: list[str]) -> Iterator[tuple[int, int]]:
    firsts: dict[str, int] = {}
    return ((firsts.setdefault(d, place), place) for place, d in enumerate(digests) if d)


def _same_media(looks: list[Look]) -> Iterator[tuple[int, int]]:
    sounds = signatures.matching_pairs([look.signature for look in looks])
    videos = pictures.matching_pairs([unpacked(look.thumbnails, np.uint8) for look in looks])
    for first, second in chain(sounds, videos):
        if abs((looks[first].seconds or 0) - (looks[second].seconds or 0)) <= MOST_SECONDS_APART:
            yield first, second


def _same_features(seen: list[Seen]) -> Iterator[tuple[int, int]]:
    places = {each.row: place for place, each in enumerate(seen)}
    for name in sorted({name for each in seen for name in each.look.tables}):
        usual = _in_the_usual_layout(name, seen)
        equal = EqualRows(np.stack([each.look.means(name) for each in usual]))
        for first, *others in equal.beyond_chance(equal.sets) if equal.is_measured else ():
            yield from ((places[usual[first].row], places[usual[other].row]) for other in others)


def _in_the_usual_layout(name: str, seen: list[Seen]) -> list[Seen]:
    """Pick the files from which a modality gets the features that it gets from most."""
    having = [each for each in seen if name in each.look.tables]
    usual = dict(Counter(each.look.tables[name]["layout"] for each in having).most_common(1))
    return [each for each in having if each.look.tables[name]["layout"] in usual]


def _as_table(name: str, modality: ClipSettings, seen: list[Seen]) -> UserTable:
    example = extract_file(modality.build(), seen[0].clip)  # for the names, which no look holds
    assert example
    rows = np.array([each.row for each in seen])
    values = np.stack([each.look.means(name) for each in seen])
    return UserTable(name, f"{seen[0].clip} and the other files", example.names, rows, values)
