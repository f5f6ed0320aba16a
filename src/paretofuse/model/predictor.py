"""Loading a saved model and labelling new samples with it, with no server or cluster."""

import os
import warnings
from collections.abc import Callable, Collection, Generator, Hashable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from paretofuse.corpus.manifest import read_manifest
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.spelling import spelling
from paretofuse.errors import InputError, Problems, format_list
from paretofuse.features.base import Features
from paretofuse.features.catalog import EXTRACTORS, ClipSettings, ExtractorSettings
from paretofuse.features.datasets import derive, merge, stack
from paretofuse.features.extraction import (
    HeldFile,
    Source,
    cached_extractor,
    extract_file,
    read_table,
)
from paretofuse.installed import library_version
from paretofuse.model.bundle import CARD, folder_reader, read_bundle
from paretofuse.model.groups import group_codes, standardise_by_group
from paretofuse.model.inference import decide, mask_short_sequences
from paretofuse.model.inputs import Inputs, InputSorter, TableInput, TrainingFiles
from paretofuse.numerics import keep_freed_memory
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.store.registry import Registry, Version
from paretofuse.targets.base import Target
from paretofuse.targets.catalog import TARGETS
from paretofuse.tracking import Tracker, untracked
from paretofuse.values import Bundle, Dataset, Modality

# By the extractors' own estimates, which are for a slow core.
SECONDS_WORTH_PROCESSES, SECONDS_IN_A_BATCH = 20, 2

Outcome = Features | InputError | None
PathLike = str | os.PathLike[str]
Extract = Callable[[str, ExtractorSettings, list[Source | None]], Dataset]
# In standard deviations. The learners square their inputs, and float32 ends at 3e38.
MAX_Z_SCORE = 1e15


class MissingModalityWarning(UserWarning):
    """Some samples were labelled without one of the model's modalities."""


class LibraryVersionWarning(UserWarning):
    """The model was trained with other versions, whose features may differ from these."""


def load_model(model: PathLike, store: PathLike | None = None) -> "Model":
    """Load a trained model from a folder or from a store.

    Parameters
    ----------
    model : str or path
        The folder `model` of a run's output, or a published version, such as "NAME@latest",
        "NAME@production" or "NAME@3".
    store : str or path, optional
        The store in which to find a published version. It defaults to that of `paretofuse.run`.

    Returns
    -------
    Model
        The model, ready to predict.

    Raises
    ------
    ParetofuseError
        If there is no such model, or its files are damaged.

    Warns
    -----
    LibraryVersionWarning
        If the model was trained with other versions of the libraries that decide its output.

    Examples
    --------
    >>> from paretofuse.testing.inline import run_inline
    >>> from paretofuse.testing.synthetic import write_tables
    >>> result = run_inline(write_tables("corpus"), out="out", store="store")
    >>> load_model("out/model").classes
    ['angry', 'calm', 'happy', 'sad']
    >>> load_model("tables@latest", store="store").card["uar"] == result.uar
    True
    """
    text = os.fspath(model)
    if "@" in files.file_name(text) and not files.names_in(files.locate(text)):
        return Model.published(Registry(Store.at(store)).resolve(text))
    folder = files.locate(text).rstrip("/")
    return Model(folder, folder_reader(folder))


def extract_clips(
    name: str,
    settings: ExtractorSettings,
    sources: list[Source | None],
    track: Tracker = untracked,
    n_jobs: int = 1,
) -> Dataset:
    """Extract one modality's features from clips, in several processes if that pays off.

    A sample whose source is None lacks the modality. One error names all the unusable files.
    """
    is_long = settings.seconds_per_clip * sum(map(bool, sources)) >= SECONDS_WORTH_PROCESSES
    spread = is_long and n_jobs != 1
    clips, problems = [], Problems()
    outcomes = (
        _extract_in_parallel(settings, sources, n_jobs)
        if spread
        else _extract_serially(settings, sources)
    )
    with closing(outcomes):
        for _, outcome in zip(track(sources, f"Extract {name}"), outcomes, strict=True):
            if isinstance(outcome, InputError):
                problems += outcome.args
            else:
                clips.append(outcome)
    problems.raise_any()
    return stack(clips, sources)


def read_tables(inputs: Inputs, name: str, modality: Modality) -> Dataset:
    """Read a modality's features from its tables, each of which may hold some of the samples."""
    settings, ids, parts = EXTRACTORS.parse(modality.settings), list(inputs.clips), []
    arguments = settings.arguments() | {"columns": modality.names, "exclude": []}
    for source, only, _ in inputs.tables[name]:
        part = read_table(
            settings.extractor,
            arguments,
            source,
            ids=ids,
            reserved=(),
            is_manifest=source in inputs.listings,
            allow_strays=True,
        )
        if only is not None:
            part = replace(part, present=part.present & [sample in only for sample in ids])
        parts.append(part)
    sources = [table.source for table in inputs.tables[name]]
    counts = np.sum([part.present for part in parts], axis=0)
    if twice := [ids[row] for row in np.flatnonzero(counts > 1)]:
        raise InputError(
            f"{format_list(sources)} both have {name} for {format_list(twice)}. Give each id once."
        )
    if lacking := [ids[row] for row in np.flatnonzero(counts == 0)]:
        _require_same_ids(inputs.tables[name], getattr(settings, "id_column", "id"), ids, lacking)
    return merge(parts)


def _require_same_ids(
    tables: list[TableInput], column: str, ids: list[str], lacking: list[str]
) -> None:
    """Refuse ids that are spelled differently in a table, such as 7 for 007.

    Such a sample would otherwise be labelled without this modality.
    """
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


def _extract_serially(
    settings: ExtractorSettings, sources: list[Source | None]
) -> Generator[Outcome, None, None]:
    extractor = cached_extractor(settings.extractor, settings.arguments()) if any(sources) else None
    with HeldFile() as held:
        for source in sources:
            try:
                yield extract_file(extractor, source, None, held) if extractor and source else None
            except InputError as error:
                yield error


def _extract_in_parallel(
    settings: ExtractorSettings, sources: list[Source | None], n_jobs: int
) -> Generator[Outcome, None, None]:
    from joblib import Parallel, delayed  # planning loads this module

    size = ceil(SECONDS_IN_A_BATCH / settings.seconds_per_clip)
    batches = (sources[at : at + size] for at in range(0, len(sources), size))
    parallel = Parallel(n_jobs, return_as="generator", batch_size=1)
    with closing(parallel(delayed(_batch)(settings, batch) for batch in batches)) as done:
        for outcomes in done:
            yield from outcomes


def _batch(settings: ExtractorSettings, sources: list[Source | None]) -> list[Outcome]:
    keep_freed_memory()
    return list(_extract_serially(settings, sources))


class Model:
    """A trained multimodal classifier or event detector, as `load_model` returns it.

    Parameters
    ----------
    where : str
        The folder or version that the model comes from, for messages.
    read : callable
        Returns the content of one of the model's files, given its name.
    version : str, optional
        The name of the published version.

    Attributes
    ----------
    classes : list of str
        The classes, in the order of the probability columns.
    card : dict
        The content of model.json: held-out scores, library versions and licences.
    version : str or None
        The name of the published version, or None for a model from a folder.
    bundle : Bundle
        The fitted members and fusion rule, and the settings of the feature extractors.

    Examples
    --------
    >>> from paretofuse.testing.inline import run_inline
    >>> from paretofuse.testing.synthetic import write_tables
    >>> _ = run_inline(write_tables("corpus"), out="out", store="store")
    >>> model = load_model("out/model")
    >>> rows = pd.DataFrame({"arousal": [1, -1], "valence": [1, -1]}, index=["first", "second"])
    >>> model.predict(rows)[["id", "predicted", "modalities_used"]]
           id predicted modalities_used
    0   first     happy      face+voice
    1  second       sad      face+voice
    """

    def __init__(
        self, where: str, read: Callable[[str], bytes], version: str | None = None
    ) -> None:
        self.bundle, self.card = read_bundle(where, read)
        self.classes = self.bundle.classes
        self.where, self.read, self.version = where, read, version
        self._training_files = TrainingFiles.read(read)
        if changed := list(_changed_libraries(self.card.get("versions", {}))):
            warnings.warn(
                f"The model was trained with {', '.join(changed)}. Its output may differ a little.",
                LibraryVersionWarning,
                stacklevel=3,
            )

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the reader of files, so that a model can be sent to another process."""
        return {name: value for name, value in vars(self).items() if name != "read"}

    @property
    def target(self) -> Target:
        """What the model predicts: classes or events."""
        return TARGETS[self.bundle.target]

    @classmethod
    def published(cls, version: Version) -> "Model":
        """Load a model from a version in the registry.

        Parameters
        ----------
        version : Version
            A published version of a model, as `Registry.resolve` returns it.

        Returns
        -------
        Model
            The model, with its `version` set.
        """
        if CARD not in version.files:
            raise InputError(f"{version} is not a model. `paretofuse models list` shows those.")
        return cls(str(version), version.read, str(version))

    def predict(
        self,
        inputs: Any,
        *,
        folder: PathLike | None = None,
        n_jobs: int = 1,
        track: Tracker = untracked,
    ) -> pd.DataFrame:
        """Return a table of predictions for media files, a manifest, or data in memory.

        Parameters
        ----------
        inputs : path, bytes, tuple, DataFrame, dict or list
            Paths of clips, manifests or feature tables, each of which may be "MODALITY=PATH"; the
            content of a media file; `(sound, rate)` or `(frames, rate)`; a DataFrame of features;
            a dict of those by modality; or a list of samples.
        folder : str or path, optional
            Where a manifest's relative paths start, if not in its own folder.
        n_jobs : int, default 1
            How many processes extract a long list of clips. With -1 there is one for each core.
        track : callable, optional
            Called as `track(clips, description)` to wrap the clips in a progress display.

        Returns
        -------
        DataFrame
            A row for each sample, with `id`, `predicted`, `p_CLASS` for each class, and
            `modalities_used`. A detector gives a row for each event, with `start`, `end` and
            `score` in place of the probabilities.

        Raises
        ------
        ParetofuseError
            If an input cannot be read, or could belong to more than one modality.

        Warns
        -----
        MissingModalityWarning
            If some samples were labelled without one of the model's modalities.
        """
        extract = partial(extract_clips, track=track, n_jobs=n_jobs)
        return self.predict_gathered(self.gather(inputs, folder), {}, extract)

    def gather(self, given: Any, folder: PathLike | None = None) -> Inputs:
        """Sort inputs into samples without extracting anything: the first half of `predict`.

        Parameters
        ----------
        given : object
            Anything that `predict` takes.
        folder : str or path, optional
            Where a manifest's relative paths start, if not in its own folder.

        Returns
        -------
        Inputs
            Each sample's files, and each modality's tables.
        """
        bundle, located = self.bundle, None if folder is None else files.locate(folder)
        sorter = InputSorter(bundle.modalities, bundle.grouping, self._training_files, located)
        if _is_path(given):
            given = [given]
        if isinstance(given, list | tuple) and given and all(map(_is_path, given)):
            return sorter.sort([os.fspath(path) for path in given])
        from paretofuse.model import in_memory  # its codecs are slow to import

        if isinstance(given, pd.DataFrame):
            return in_memory.from_rows(sorter, given)
        if isinstance(given, Mapping) and in_memory.holds_tables(sorter, given):
            return in_memory.from_tables(sorter, given)
        is_whole = isinstance(given, bytes | bytearray | memoryview | Mapping)
        is_numbers = isinstance(given, np.ndarray | pd.Series) and given.dtype.kind in "iuf"
        is_one = is_whole or is_numbers or in_memory.is_signal(given)
        samples = list(given) if isinstance(given, Iterable) and not is_one else [given]
        if not samples:
            raise InputError("There is nothing to label. Name media files or a manifest.")
        if all(map(_is_path, samples)):
            return self.gather(samples, folder)
        return in_memory.from_samples(sorter, samples)

    def predict_gathered(
        self, inputs: Inputs, ready: Mapping[str, Dataset], extract: Extract = extract_clips
    ) -> pd.DataFrame:
        """Extract the features of gathered inputs and label them: the second half of `predict`.

        Parameters
        ----------
        inputs, ready, extract
            As for `features`.

        Returns
        -------
        DataFrame
            The predictions, as `predict` returns them.
        """
        datasets = self.features(inputs, ready, extract)
        return self._table(list(inputs.clips), datasets, inputs.groups)

    def features(
        self, inputs: Inputs, ready: Mapping[str, Dataset], extract: Extract = extract_clips
    ) -> dict[str, Dataset]:
        """Return the features that the model reads from gathered inputs.

        Parameters
        ----------
        inputs : Inputs
            What `gather` returned.
        ready : mapping of str to Dataset
            The modalities that have been extracted elsewhere, such as on a cluster.
        extract : callable, default `extract_clips`
            Extracts the clips of each remaining modality.

        Returns
        -------
        dict of str to Dataset
            The features of every sample, by modality.
        """
        datasets, problems = {}, Problems()
        shared: dict[Hashable, Dataset] = {}
        for name, modality in self.bundle.modalities.items():
            with problems.gathered():
                dataset = ready.get(name) or self._extract(name, inputs, extract, shared)
                if dataset.present.any() and dataset.names != modality.names:
                    first = list(inputs.clips.values())[dataset.present.argmax()][name]
                    absent = sorted(set(modality.names).difference(dataset.names))
                    raise InputError(
                        f"{first}: its {len(dataset.names)} features are not the "
                        f"{len(modality.names)} of {name} in training. Give it the same columns"
                        + (f", with {format_list(absent)}." if absent else ".")
                    )
                datasets[name] = dataset
        if inputs.listings and any("no such file" in str(problem) for problem in problems):
            problems.append("If a manifest's files lie in another folder, name it with --folder.")
        problems.raise_any()
        return datasets

    def _extract(
        self, name: str, inputs: Inputs, extract: Extract, shared: dict[Hashable, Dataset]
    ) -> Dataset:
        """Return one modality's features. `shared` caches extractions that several derive from."""
        modality = self.bundle.modalities[name]
        settings = EXTRACTORS.parse(modality.settings)
        if name in inputs.tables:
            return read_tables(inputs, name, modality)
        clips = [sample.get(name) for sample in inputs.clips.values()]
        if not (source := isinstance(settings, ClipSettings) and settings.source()):
            return extract(name, settings, clips)
        if (key := (source, *clips)) not in shared:
            shared[key] = extract(name, source, clips)
        return derive(shared[key], settings.extractor, settings.arguments())

    def _table(
        self, ids: list[str], datasets: dict[str, Dataset], named: dict[str, str]
    ) -> pd.DataFrame:
        rows, grouping = np.arange(len(ids)), self.bundle.grouping
        datasets = mask_short_sequences(self.bundle, datasets)
        groups = group_codes(ids, named, grouping) if grouping else rows
        if grouping and grouping.normalised:
            datasets = {name: standardise_by_group(d, groups) for name, d in datasets.items()}
        _require_in_range(self.bundle, ids, datasets)
        inputs = self.target.model_inputs(self.bundle, datasets)
        fused = decide(self.bundle, inputs, np.arange(len(next(iter(inputs.values())).present)))
        if grouping and grouping.pooled:
            fused = self.target.pool(fused, groups)[0]
        _report_gaps(ids, datasets, bool(fused.present.any()))
        owners, _, columns = self.target.predicted_rows(self.bundle, inputs, fused)
        return pd.DataFrame({"id": np.array(ids, object)[owners], **columns})


def _require_in_range(bundle: Bundle, ids: list[str], datasets: dict[str, Dataset]) -> None:
    """Refuse a value that would overflow, such as the 1e36 that some formats write for a gap."""
    scalers = {
        name: reducer
        for member, names in bundle.inputs.items()
        for name, reducer in zip(names, bundle.members[member].reducers, strict=False)
    }
    for name, scaler in scalers.items():
        dataset = datasets[name]
        if dataset.values.ndim != 2 or not dataset.present.any():
            continue
        with np.errstate(over="ignore"):
            far = abs(dataset.values - scaler.mean) * scaler.inverse_scale > MAX_Z_SCORE
        owners = np.arange(len(ids))
        owners = owners if dataset.offsets is None else np.repeat(owners, dataset.lengths)
        for row, column in np.argwhere(far & dataset.present[owners, None])[:1]:
            raise InputError(
                f"Sample {ids[owners[row]]}: {dataset.names[column]} of {name} is "
                f"{dataset.values[row, column]:.3g}, far beyond any value in training. "
                "Correct it, or leave the cell empty."
            )


def _report_gaps(ids: list[str], datasets: dict[str, Dataset], answered: bool) -> None:
    if not (answered and any(dataset.present.any() for dataset in datasets.values())):
        raise InputError(
            f"The model cannot label {format_list(ids)}. Give it files with "
            f"{' or '.join(datasets)}."
        )
    for name, dataset in datasets.items():
        if absent := [ids[row] for row in np.flatnonzero(~dataset.present)]:
            warnings.warn(
                f"No {name} for {format_list(absent)}. The model's held-out score does not apply "
                "to samples that lack a modality.",
                MissingModalityWarning,
                stacklevel=5,
            )


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _changed_libraries(versions: dict[str, str]) -> Iterable[str]:
    for library, then in versions.items():
        now = library_version(library)
        if now != then.partition("+")[0]:
            yield f"{library} {then} (here: {now})"
