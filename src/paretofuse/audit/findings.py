"""The audit of a corpus: what stops a run, and what could mislead one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from paretofuse.audit.giveaways import Giveaway, giveaway
from paretofuse.audit.marker_plot import write_marker_plot
from paretofuse.audit.memory import looks_at
from paretofuse.audit.probes import Look, Probe
from paretofuse.audit.repeats import repeat_warnings
from paretofuse.corpus.tables import column_key
from paretofuse.errors import some
from paretofuse.experiment.corpus import FEWEST_GROUPS, Corpus
from paretofuse.experiment.duplicates import duplicate_problems
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.sources import Listing, Sources
from paretofuse.features.catalog import ClipSettings, MarkerSettings
from paretofuse.store.artifacts import Store
from paretofuse.tracking import Tracker

MOST_CLIPPED = 0.005  # of a clip's samples. Normalising puts a few at full scale.
MOST_IDS_SHOWN = 10


class Seen(NamedTuple):
    row: int
    clip: str
    digest: str
    look: Look


@dataclass
class Audit:
    experiment: Experiment
    corpus: Corpus
    n_files: int = 0
    durations: dict[str, pd.Series] = field(default_factory=dict)  # by column, then by row
    giveaways: list[Giveaway] = field(default_factory=list)
    plots: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a run would refuse these


def audit(experiment: Experiment, beside: str, store: Store, workers: int, track: Tracker) -> Audit:
    """It goes on past bad files and labels, so that one `check` shows all that there is."""
    sources = Sources(store, beside, track)
    listed = [m.column for m in experiment.modalities.values() if isinstance(m, ClipSettings)]
    found = Audit(experiment, sources.corpus(experiment.corpus, listed))
    manifest = found.corpus.manifest
    for column, modalities in _by_column(experiment).items():
        probe = Probe(modalities)
        if manifest.has(column) and (probe.tracks or probe.tables):
            clips = manifest.clips(column)
            known = sources.clip_digests(Listing(manifest.url, manifest.ids, clips), column)
            looks = looks_at({d: clip for clip, d in known.items()}, probe, store, workers, track)
            rows = [(row, clip) for row, clip in enumerate(clips) if clip and clip in known]
            seen = [Seen(row, clip, known[clip], looks[known[clip]]) for row, clip in rows]
            _add_files(found, column, seen)
            for modality in modalities.values():  # the plan stops at the first kind of fault
                found.problems += duplicate_problems(found.corpus, modality, clips, known)
            found.plots += _plots(modalities, seen)
    covariates = {f"corpus.covariates[{n}]": c for n, c in enumerate(experiment.corpus.covariates)}
    found.problems += manifest.absent_columns(covariates)
    if not experiment.events:
        _add_giveaways(found)
    return found


def _by_column(experiment: Experiment) -> dict[str, dict[str, ClipSettings]]:
    columns: dict[str, dict[str, ClipSettings]] = defaultdict(dict)
    for name, modality in experiment.used.items():
        if isinstance(modality, ClipSettings):
            columns[modality.column][name] = modality
    return columns


def _add_files(found: Audit, column: str, seen: list[Seen]) -> None:
    ids = found.corpus.manifest.ids
    found.n_files += len({each.clip for each in seen})
    found.problems += [f"{each.clip}: {each.look.problem}" for each in seen if each.look.problem]
    faults = defaultdict(list)
    for row, _, _, look in sorted(seen, key=lambda each: -each.look.clipped):
        if look.silent:
            faults["Silent"].append(ids[row])
        if look.clipped > MOST_CLIPPED:
            faults["Clipped"].append(f"{ids[row]} ({look.clipped:.1%})")
        for part in look.lacks:
            faults[f"No {part}"].append(ids[row])
    found.warnings += [
        f"{fault}, {len(names)} of {len(seen)} in `{column}`: {some(names, MOST_IDS_SHOWN)}."
        for fault, names in sorted(faults.items())
    ]
    found.warnings += repeat_warnings(found.corpus, {s.row: (s.digest, s.look) for s in seen})
    if seconds := {s.row: s.look.seconds for s in seen if s.look.seconds is not None}:
        found.durations[column] = pd.Series(seconds).reindex(range(len(ids)))


def _plots(modalities: dict[str, ClipSettings], seen: list[Seen]) -> Iterator[str]:
    for name, modality in modalities.items():
        usable = (s.clip for s in seen if not s.look.problem and name not in s.look.lacks)
        if isinstance(modality, MarkerSettings) and (clip := next(usable, None)):
            yield write_marker_plot(name, modality, clip)


def _add_giveaways(found: Audit) -> None:
    corpus, manifest = found.corpus, found.corpus.manifest
    if corpus.n_groups < FEWEST_GROUPS or not 1 < len(corpus.class_counts) <= corpus.n_rows / 2:
        return
    several = len(found.durations) > 1
    suspects = {
        f"duration of {c}" if several else "duration": v for c, v in found.durations.items()
    }
    for name in filter(manifest.has, corpus.settings.covariates):
        suspects[name] = manifest.rows[column_key(name)]
    found.giveaways = [giveaway(*each, corpus.labels, corpus.groups) for each in suspects.items()]
    found.warnings += [
        f"The {each.name} alone gives the label away: {each.uar:.0%} UAR where chance is "
        f"{each.chance:.0%}. A model may learn this instead of what you mean it to. "
        "Balance it across the classes, or compare the model with this score."
        for each in found.giveaways
        if each.is_alarming
    ]
