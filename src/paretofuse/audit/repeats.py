"""One sound in several samples, whether or not their files are the same."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from paretofuse.audit.probes import Look
from paretofuse.audit.signatures import matching_pairs
from paretofuse.errors import some
from paretofuse.experiment.corpus import Corpus
from paretofuse.experiment.duplicates import held_apart

# Only openings are compared, and long recordings may all open with one recorded prompt.
MOST_SECONDS_APART = 1.0
MOST_SETS_SHOWN = 10

Contents = dict[int, tuple[str, Look]]  # by row, the digest and the findings


def repeat_warnings(corpus: Corpus, contents: Contents) -> Iterator[str]:
    """Identical files in two groups get no warning, for they are refused."""
    _, units = held_apart(corpus)
    leaks, within = [], []
    for rows in _same_sound(contents):
        names = " = ".join(corpus.manifest.ids[row] for row in rows[:5]) + " = …" * (len(rows) > 5)
        if len({units[row] for row in rows}) == 1:
            within.append(names)
        elif corpus.settings.allow_duplicates or len({contents[row][0] for row in rows}) > 1:
            leaks.append(names)
    if leaks:
        yield (
            "The same sound would be in both training and testing, which flatters the score: "
            f"{some(leaks, MOST_SETS_SHOWN)}. Keep one of each."
        )
    if within:
        yield f"The same recording counts more than once: {some(within, MOST_SETS_SHOWN)}."


def _same_sound(contents: Contents) -> list[list[int]]:
    """Sets of two or more rows."""
    usable = {
        row: (digest, look)
        for row, (digest, look) in contents.items()
        if look.seconds and not look.silent
    }
    looks = dict(usable.values())
    places, seconds = {d: n for n, d in enumerate(looks)}, [e.seconds or 0 for e in looks.values()]
    pairs = [
        (first, second)
        for first, second in matching_pairs([look.signature for look in looks.values()])
        if abs(seconds[first] - seconds[second]) <= MOST_SECONDS_APART
    ]
    links = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), tuple(links)), shape=(len(looks), len(looks)))
    sound_of, sets = connected_components(graph, directed=False)[1], defaultdict(list)
    for row, (digest, _) in usable.items():
        sets[sound_of[places[digest]]].append(row)
    return [rows for rows in sets.values() if len(rows) > 1]
