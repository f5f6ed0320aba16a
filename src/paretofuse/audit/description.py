"""What `check` shows beyond the refusals: the data's sizes, and what could mislead."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from paretofuse.audit.auditor import Auditor, by_column
from paretofuse.audit.files import InspectedFile, copies_among
from paretofuse.audit.findings import equal_ids, holdout_units
from paretofuse.corpus.tables import column_key
from paretofuse.errors import format_list
from paretofuse.evaluation.folds import partition
from paretofuse.evaluation.scores import summarise
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.extraction import extract_file
from paretofuse.features.tables.settings import MarkerSettings
from paretofuse.home import home, private_folder
from paretofuse.inputs.corpus import MAX_DEFAULT_FOLDS, MIN_GROUPS, Corpus
from paretofuse.store import digests, files
from paretofuse.targets.catalog import TARGETS

BLUE, ORANGE = "#1f5fa8", "#c2410c"
MAX_CLIPPED = 0.005  # of a clip's samples. Normalising puts a few at full scale.
MAX_IDS_SHOWN = 10
MAX_CODES = 12  # a column of more distinct numbers is a measurement
MAX_CATEGORIES = 200
SMALLEST_RANGE = 0.02  # of the samples
# How far from chance to a perfect score the whole interval must lie. Luck rarely gets there.
MARGIN = 0.15


def write_marker_plot(name: str, modality: MarkerSettings, clip: str) -> str:
    """Draw a clip's numbered markers, from which to choose `origin`, and return the path.

    The file goes into our own home, under a name made from its content, so it replaces nothing.
    """
    features = extract_file(modality.build(), clip)
    assert features
    means = dict(zip(features.names, features.values.tolist(), strict=True))
    numbers = [int(match[1]) for each in means if (match := re.fullmatch(r"x_(\d+)_mean", each))]
    points = [(n, means[f"x_{n}_mean"], means[f"y_{n}_mean"]) for n in numbers]
    image = _draw(points, modality.origin, files.file_name(clip))
    path = str(private_folder(home() / "plots") / f"{name}-{digests.of_bytes(image)[:8]}.png")
    files.write(path, image)
    return path


def _draw(points: Iterable[tuple[int, float, float]], origin: int | None, title: str) -> bytes:
    from matplotlib.figure import Figure  # slow to import, and many corpora have no markers

    figure = Figure((9, 9), dpi=130, layout="constrained")
    axes = figure.subplots()
    for number, x, y in points:
        colour = ORANGE if number == origin else BLUE
        text = f"{number} (origin)" if number == origin else str(number)
        axes.plot(x, y, "o", color=colour, ms=3)
        axes.annotate(text, (x, y), (2, 2), textcoords="offset points", size=8, color=colour)
    axes.set_title(f"Mean positions in {title}", parse_math=False)  # a file's name stays text
    axes.set(xlabel="x", ylabel="y, downward as in an image", aspect="equal")
    axes.invert_yaxis()
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


class Confound(NamedTuple):
    """How well one variable that is no feature, such as the duration, predicts the label."""

    name: str
    uar: float
    interval: list[float]
    chance: float

    @property
    def is_alarming(self) -> bool:
        return self.interval[0] > self.chance + MARGIN * (1 - self.chance)


def confound(name: str, values: pd.Series, labels: list[str], groups: list[str] | None) -> Confound:
    """Score a small tree that sees only these values, on groups that it was not trained on."""
    classes, truth = np.unique(labels, return_inverse=True)
    units = None if groups is None else np.unique(groups, return_inverse=True)[1]
    folds = PredefinedSplit(partition(truth, units, MAX_DEFAULT_FOLDS))
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0)
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > MAX_CODES:
        x = values.to_numpy(float, na_value=np.nan)[:, None]
        tree.set_params(max_leaf_nodes=2 * len(classes), min_weight_fraction_leaf=SMALLEST_RANGE)
    else:
        words = values.astype(str).fillna("").str.strip().str.casefold()
        x = OneHotEncoder(max_categories=MAX_CATEGORIES).fit_transform(words.to_frame())
    scores = summarise(truth, cross_val_predict(tree, x, truth, cv=folds), units, len(classes))
    return Confound(name, float(scores["uar"]), scores["uar_interval"], 1 / len(classes))


@dataclass
class Description:
    """The counts, durations, confounds and warnings that `check` prints for a corpus."""

    experiment: Experiment
    corpus: Corpus
    n_files: int = 0
    durations: dict[str, pd.Series] = field(default_factory=dict)  # by column, then by row
    confounds: list[Confound] = field(default_factory=list)
    plots: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def describe(experiment: Experiment, auditor: Auditor) -> Description:
    """Describe an experiment's corpus.

    It goes on past bad files and labels, since the counts often explain a refusal.
    """
    description = Description(experiment, auditor.resolver.corpus(experiment))
    for column, modalities in by_column(experiment).items():
        if description.corpus.manifest.has(column):
            inspected = auditor.inspect_files(description.corpus, column, modalities)
            _add_files(description, column, inspected)
            description.plots += _plots(modalities, inspected)
    if TARGETS[experiment.target].has_row_labels:
        _add_confounds(description)
    return description


def _add_files(description: Description, column: str, inspected: list[InspectedFile]) -> None:
    ids, n_clips = description.corpus.manifest.ids, len(inspected)
    description.n_files += len({each.clip for each in inspected})
    faults = defaultdict(list)
    for row, _, _, summary in sorted(inspected, key=lambda each: -each.summary.clipped):
        if summary.silent:
            faults["Silent"].append(ids[row])
        if summary.clipped > MAX_CLIPPED:
            faults["Clipped"].append(f"{ids[row]} ({summary.clipped:.1%})")
        for part in summary.lacks:
            faults[f"No {part}"].append(ids[row])
    description.warnings += [
        f"{fault}, {len(names)} of {n_clips} in `{column}`: {format_list(names, MAX_IDS_SHOWN)}."
        for fault, names in sorted(faults.items())
    ]
    units = holdout_units(description.corpus)[1]
    copies = [[f.row for f in same if not f.summary.silent] for same in copies_among(inspected)]
    if within := [rows for rows in copies if rows[1:] and len({units[row] for row in rows}) == 1]:
        named = format_list([equal_ids(description.corpus, rows) for rows in within], MAX_IDS_SHOWN)
        description.warnings.append(f"The same recording counts more than once: {named}.")
    if seconds := {s.row: s.summary.seconds for s in inspected if s.summary.seconds is not None}:
        description.durations[column] = pd.Series(seconds).reindex(range(len(ids)))


def _plots(modalities: dict[str, ClipSettings], inspected: list[InspectedFile]) -> Iterator[str]:
    readable = [file for file in inspected if not file.summary.problem]
    for name, modality in modalities.items():
        usable = (f.clip for f in readable if name not in f.summary.lacks)
        if isinstance(modality, MarkerSettings) and (clip := next(usable, None)):
            yield write_marker_plot(name, modality, clip)


def _add_confounds(description: Description) -> None:
    corpus, manifest = description.corpus, description.corpus.manifest
    if corpus.n_groups < MIN_GROUPS or not 1 < len(corpus.class_counts) <= corpus.n_rows / 2:
        return
    several = len(description.durations) > 1
    suspects = {
        f"duration of {c}" if several else "duration": v for c, v in description.durations.items()
    }
    for name in filter(manifest.has, corpus.settings.covariates):
        suspects[name] = manifest.rows[column_key(name)]
    for name, values in suspects.items():
        description.confounds.append(confound(name, values, corpus.labels, corpus.units))
    description.warnings += [
        f"The {each.name} alone gives the label away: {each.uar:.0%} UAR where chance is "
        f"{each.chance:.0%}. A model may learn this instead of what you mean it to. "
        "Balance it across the classes, or compare the model with this score."
        for each in description.confounds
        if each.is_alarming
    ]
