"""What `check` shows beyond the refusals: the data's sizes, and what could mislead a reader."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from paretofuse.audit.auditor import Auditor, by_column
from paretofuse.audit.duplicates import equated, held_apart
from paretofuse.audit.files import Seen, copies_among
from paretofuse.audit.marker_plot import write_marker_plot
from paretofuse.corpus.tables import column_key
from paretofuse.errors import format_list
from paretofuse.evaluation.folds import partition
from paretofuse.evaluation.scores import summarise
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.tables.settings import MarkerSettings
from paretofuse.inputs.corpus import FEWEST_GROUPS, MOST_DEFAULT_FOLDS, Corpus
from paretofuse.targets.catalog import TARGETS

MOST_CLIPPED = 0.005  # of a clip's samples. Normalising puts a few at full scale.
MOST_IDS_SHOWN = 10
MOST_CODES = 12  # a column of more distinct numbers is a measurement
MOST_CATEGORIES = 200
SMALLEST_RANGE = 0.02  # of the samples
# How far from chance to a perfect score the whole interval must lie. Luck rarely gets there.
MARGIN = 0.15


class Confound(NamedTuple):
    name: str
    uar: float
    interval: list[float]
    chance: float

    @property
    def is_alarming(self) -> bool:
        return self.interval[0] > self.chance + MARGIN * (1 - self.chance)


def confound(name: str, values: pd.Series, labels: list[str], groups: list[str] | None) -> Confound:
    """The score of a small tree that sees only these values, on groups that it has not seen."""
    classes, truth = np.unique(labels, return_inverse=True)
    units = None if groups is None else np.unique(groups, return_inverse=True)[1]
    folds = PredefinedSplit(partition(truth, units, MOST_DEFAULT_FOLDS))
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0)
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > MOST_CODES:
        x = values.to_numpy(float, na_value=np.nan)[:, None]
        tree.set_params(max_leaf_nodes=2 * len(classes), min_weight_fraction_leaf=SMALLEST_RANGE)
    else:
        words = values.astype(str).fillna("").str.strip().str.casefold()
        x = OneHotEncoder(max_categories=MOST_CATEGORIES).fit_transform(words.to_frame())
    scores = summarise(truth, cross_val_predict(tree, x, truth, cv=folds), units, len(classes))
    return Confound(name, float(scores["uar"]), scores["uar_interval"], 1 / len(classes))


@dataclass
class Description:
    experiment: Experiment
    corpus: Corpus
    n_files: int = 0
    durations: dict[str, pd.Series] = field(default_factory=dict)  # by column, then by row
    confounds: list[Confound] = field(default_factory=list)
    plots: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def describe(experiment: Experiment, auditor: Auditor) -> Description:
    """It goes on past bad files and labels, for the counts often explain a refusal."""
    found = Description(experiment, auditor.corpus(experiment))
    for column, modalities in by_column(experiment).items():
        if found.corpus.manifest.has(column):
            seen = auditor.seen(found.corpus, column, modalities)
            _add_files(found, column, seen)
            found.plots += _plots(modalities, seen)
    if TARGETS[experiment.target].has_row_labels:
        _add_confounds(found)
    return found


def _add_files(found: Description, column: str, seen: list[Seen]) -> None:
    ids = found.corpus.manifest.ids
    found.n_files += len({each.clip for each in seen})
    faults = defaultdict(list)
    for row, _, _, look in sorted(seen, key=lambda each: -each.look.clipped):
        if look.silent:
            faults["Silent"].append(ids[row])
        if look.clipped > MOST_CLIPPED:
            faults["Clipped"].append(f"{ids[row]} ({look.clipped:.1%})")
        for part in look.lacks:
            faults[f"No {part}"].append(ids[row])
    found.warnings += [
        f"{fault}, {len(names)} of {len(seen)} in `{column}`: {format_list(names, MOST_IDS_SHOWN)}."
        for fault, names in sorted(faults.items())
    ]
    units = held_apart(found.corpus)[1]
    copies = [[each.row for each in own if not each.look.silent] for own in copies_among(seen)]
    if within := [rows for rows in copies if rows[1:] and len({units[row] for row in rows}) == 1]:
        named = format_list([equated(found.corpus, rows) for rows in within], MOST_IDS_SHOWN)
        found.warnings.append(f"The same recording counts more than once: {named}.")
    if seconds := {s.row: s.look.seconds for s in seen if s.look.seconds is not None}:
        found.durations[column] = pd.Series(seconds).reindex(range(len(ids)))


def _plots(modalities: dict[str, ClipSettings], seen: list[Seen]) -> Iterator[str]:
    for name, modality in modalities.items():
        usable = (s.clip for s in seen if not s.look.problem and name not in s.look.lacks)
        if isinstance(modality, MarkerSettings) and (clip := next(usable, None)):
            yield write_marker_plot(name, modality, clip)


def _add_confounds(found: Description) -> None:
    corpus, manifest = found.corpus, found.corpus.manifest
    if corpus.n_groups < FEWEST_GROUPS or not 1 < len(corpus.class_counts) <= corpus.n_rows / 2:
        return
    several = len(found.durations) > 1
    suspects = {
        f"duration of {c}" if several else "duration": v for c, v in found.durations.items()
    }
    for name in filter(manifest.has, corpus.settings.covariates):
        suspects[name] = manifest.rows[column_key(name)]
    found.confounds = [confound(*each, corpus.labels, corpus.units) for each in suspects.items()]
    found.warnings += [
        f"The {each.name} alone gives the label away: {each.uar:.0%} UAR where chance is "
        f"{each.chance:.0%}. A model may learn this instead of what you mean it to. "
        "Balance it across the classes, or compare the model with this score."
        for each in found.confounds
        if each.is_alarming
    ]
