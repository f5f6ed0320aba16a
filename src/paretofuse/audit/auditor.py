"""The audit that `check`, `run` and `sweep` all make, so that they refuse the same inputs.

Whatever has passed is cached in the store by content. The modules that examine data are slow to
import, so they are imported only when something new has to be examined.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import asdict
from functools import partial
from itertools import chain
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from paretofuse.audit.findings import UNKNOWN, Findings, holdout_units
from paretofuse.audit.training_sets import TrainingSets
from paretofuse.engine.code import identify
from paretofuse.engine.graph import Key
from paretofuse.errors import Problem, Problems, StageError
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.tables.settings import TableSettings
from paretofuse.inputs.corpus import Corpus
from paretofuse.inputs.resolved import TableFile
from paretofuse.inputs.resolver import Listing, Resolver
from paretofuse.pipeline.layout import Layout
from paretofuse.store import digests, documents
from paretofuse.store.artifacts import Store
from paretofuse.targets.catalog import TARGETS
from paretofuse.tracking import Tracker

if TYPE_CHECKING:
    from paretofuse.audit.files import InspectedFile
    from paretofuse.audit.probes import Probe

FILES_WORTH_PROCESSES, SECONDS_WORTH_PROCESSES = 1000, 10
MAX_CLIPS_IN_A_BATCH = 64

# What a file holds, as the fields of a `FileSummary`; None if the reader could not find the file.
Fields = dict[str, Any] | None
CallFor = Callable[[list[str]], Callable[[], list[Fields]]]
OnDone = Callable[[list[str], list[Fields] | StageError], None]
# Makes the call for each batch of digests, and hands each batch to OnDone with its outcome.
EachBatch = Callable[[list[list[str]], CallFor, OnDone], None]


def cached_findings(store: Store, inputs: object, examine: Callable[[], Findings]) -> Findings:
    """Return the findings of an earlier audit of these inputs, or else examine them."""
    code = identify(("paretofuse.audit.auditor:Auditor",))
    key = digests.of_json([inputs, code.digest, code.versions])
    url = f"{store.url}/fingerprints/audit-passed/{key}.json"
    if known := documents.read(url):
        return Findings(**known["findings"])
    found = examine()
    if not found.problems:  # a problem names its files, which may have moved since
        documents.write(url, {"findings": asdict(found)})
    return found


def reading_of(modalities: dict[str, ClipSettings]) -> object:
    """Describe how these modalities' files are read, so that no finding outlives an edit."""
    code = identify(tuple(sorted({modality.implementation for modality in modalities.values()})))
    settings = {name: [each.extractor, each.arguments()] for name, each in modalities.items()}
    return [code.digest, code.versions, settings]


def cached_summaries(
    clips: dict[str, str], probe: "Probe", store: Store, each_batch: EachBatch
) -> dict[str, dict[str, Any]]:
    """Return the fields of a `FileSummary` for each digest, reading only new content."""
    code = identify((f"{probe.__module__}:Probe",))
    readers = reading_of(probe.tables | ({"": probe.timer} if probe.timer else {}))
    identity = digests.of_json([code.digest, code.versions, probe.tracks, readers])
    folder = f"{store.url}/fingerprints/audit-{identity[:16]}"
    parts = {
        part: (documents.read(f"{folder}/{part}.json") or {}).get("summaries", {})
        for part in {digest[0] for digest in clips}
    }
    new = sorted(digest for digest in clips if digest not in parts[digest[0]])

    def save(batch: list[str], result: list[Fields] | StageError) -> None:
        for place, digest in enumerate(batch):
            fields = {"problem": str(result)} if isinstance(result, StageError) else result[place]
            # A file that a worker cannot find is either gone, or out of that worker's sight.
            fields = fields or probe.summarise([clips[digest]])[0]
            parts[digest[0]][digest] = fields or {"problem": "it is gone. Run again."}

    size = max(1, min(MAX_CLIPS_IN_A_BATCH, len(new) // MAX_CLIPS_IN_A_BATCH))
    batches = [new[start : start + size] for start in range(0, len(new), size)]
    try:
        if batches:
            each_batch(batches, lambda ds: partial(probe.summarise, [clips[d] for d in ds]), save)
    finally:  # so that Ctrl-C loses nothing
        for part in {digest[0] for digest in new}:
            # A file may have failed for a passing reason, such as being copied just then.
            lasting = {d: fields for d, fields in parts[part].items() if not fields["problem"]}
            documents.write(f"{folder}/{part}.json", {"summaries": lasting})
    return {digest: parts[digest[0]][digest] for digest in clips}


def on_this_machine(workers: int | None, track: Tracker, seconds_per_clip: float) -> EachBatch:
    """Return a way to read batches of clips in local threads or, if they are many, processes.

    `seconds_per_clip` estimates the time of the extractors that read a clip as a table.
    """

    def each_batch(batches: list[list[str]], call_for: CallFor, on_done: OnDone) -> None:
        from joblib import Parallel, delayed

        # FFmpeg works outside the interpreter's lock, but short files and tables are mostly Python.
        n_clips = sum(map(len, batches))
        is_long = n_clips * seconds_per_clip >= SECONDS_WORTH_PROCESSES
        is_large = is_long or n_clips >= FILES_WORTH_PROCESSES
        prefer = "processes" if is_large else "threads"
        parallel = Parallel(workers or -1, prefer=prefer, return_as="generator")
        with closing(parallel(delayed(call_for(batch))() for batch in batches)) as outcomes:
            for batch, outcome in zip(track(batches, "Audit files"), outcomes, strict=True):
                on_done(batch, outcome)

    return each_batch


class PlannedData(NamedTuple):
    """An experiment's data and folds, with the outputs of each variant that is trained on them."""

    experiment: Experiment
    layout: Layout
    variants: list[list[Key]]


class Auditor:
    """Finds what would inflate a score or stop a run, such as duplicates and leaked labels.

    Parameters
    ----------
    resolver : finds and hashes the files.
    reader_for : chooses where some clips are read, given the seconds of extraction for each.
    """

    def __init__(
        self, resolver: Resolver, reader_for: Callable[[list[str], float], EachBatch]
    ) -> None:
        self.resolver, self._store, self._reader_for = resolver, resolver.store, reader_for
        self._found: dict[str, Findings] = {}  # a sweep's cells share most of their data

    def problems(self, plans: list[PlannedData]) -> list[Problem]:
        """List all that stops a run. A sweep goes on if any of its cells can be trained."""
        found = [self.data(each.experiment) for each in plans]
        problems = [problem for each in found for problem in each.problems]
        for experiment, layout, _ in plans:
            if (address := experiment.target_settings.audit) and not problems:
                content = [identify((address,)).digest, layout.samples, layout.datasets]
                examine = partial(resolve_name(address), layout.data, self)
                findings = self._cached(layout.corpus, content, examine)
                problems += findings.problems
                layout.corpus.audit_notices.extend(findings.notices)
        if problems:
            return problems
        for planned, findings in zip(plans, found, strict=True):
            if not planned.layout.target.has_row_labels:
                return []  # its samples are known only after extraction
            examine = partial(self._folds, planned, findings.lengths)
            if not (causes := cached_findings(self._store, planned.variants, examine).problems):
                return []
            problems += causes
        return problems

    def data(self, experiment: Experiment) -> Findings:
        """Examine an experiment's files and tables. It needs no plan, and goes on past faults."""
        corpus = self.resolver.corpus(experiment)
        has_labels = TARGETS[experiment.target].has_row_labels
        names = experiment.corpus.covariates
        covariates = {f"corpus.covariates[{n}]": name for n, name in enumerate(names)}
        problems, parts = Problems(corpus.manifest.absent_columns(covariates)), []
        for column, modalities in by_column(experiment).items():
            if corpus.manifest.has(column):
                parts.append(self._files(corpus, column, modalities, has_labels))
        for name, modality in experiment.used.items():
            if isinstance(modality, TableSettings) and has_labels:
                with problems.gathered():
                    file = self.resolver.table_file(modality, corpus)
                    examine = partial(self._table, name, file, corpus)
                    parts.append(self._cached(corpus, [name, file.read.key], examine))
        found = Findings(problems)
        for part in parts:
            found.problems += part.problems
            found.lengths |= part.lengths
            corpus.audit_notices.extend(part.notices)
        return found

    def _folds(self, planned: PlannedData, lengths: dict[str, list[int]]) -> Findings:
        """Name a training set that is too small, if each variant fails for one."""
        graph, sets = planned.layout.graph, TrainingSets(planned.layout, lengths)
        failing: dict[Key, str | None] = {}

        def first_cause(keys: Iterable[Key]) -> str | None:
            return next(filter(None, map(failing.__getitem__, keys)), None)

        for stage in graph.with_ancestors(chain(*planned.variants)):
            failing[stage.key] = first_cause(stage.needs) or sets.problem_of(stage)
        causes = [cause for outputs in planned.variants if (cause := first_cause(outputs))]
        return Findings([*causes[:1]] if len(causes) == len(planned.variants) else [])

    def inspect_files(
        self,
        corpus: Corpus,
        column: str,
        modalities: dict[str, ClipSettings],
        timer: ClipSettings | None = None,
    ) -> list["InspectedFile"]:
        """Say what each file of a column holds, of those that exist."""
        from paretofuse.audit.files import InspectedFile
        from paretofuse.audit.probes import FileSummary, Probe

        clips, known = self._clips(corpus, column)
        by_digest = {digest: clip for clip, digest in known.items()}
        probe = Probe(modalities, timer)
        seconds = sum(modality.seconds_per_clip for modality in probe.tables.values())
        reader = self._reader_for(list(known), seconds)
        fields = cached_summaries(by_digest, probe, self._store, reader)
        return [
            InspectedFile(row, clip, known[clip], FileSummary(**fields[known[clip]]))
            for row, clip in enumerate(clips)
            if clip and clip in known
        ]

    def _clips(self, corpus: Corpus, column: str) -> tuple[list[str | None], dict[str, str]]:
        """Return each sample's clip, and the digests of those that exist."""
        manifest = corpus.manifest
        listing = Listing(manifest.url, manifest.ids, manifest.clips(column))
        return listing.urls, self.resolver.clip_digests(listing, column)

    def _files(
        self, corpus: Corpus, column: str, modalities: dict[str, ClipSettings], has_labels: bool
    ) -> Findings:
        def examine() -> Findings:
            from paretofuse.audit.files import audit_files

            files = self.inspect_files(corpus, column, modalities)
            return audit_files(corpus, modalities, files, has_labels)

        clips, known = self._clips(corpus, column)
        content = [known.get(clip or "") for clip in clips]
        return self._cached(corpus, [content, reading_of(modalities), has_labels], examine)

    def _table(self, name: str, file: TableFile, corpus: Corpus) -> Findings:
        from paretofuse.audit.tables import UserTable, audit_columns, audit_rows

        dataset = self.resolver.table(file)
        lengths = dataset.present * UNKNOWN if dataset.offsets is None else dataset.lengths
        table = UserTable.of(name, file.url, dataset)
        found = Findings(lengths={name: lengths.tolist()})
        audit_columns(table, corpus, found)
        audit_rows(table, corpus, found)
        return found

    def _cached(self, corpus: Corpus, content: object, examine: Callable[[], Findings]) -> Findings:
        keys = {"label", "raters", "allow_duplicates", "allow_columns"}
        rules = corpus.settings.model_dump(include=keys)
        samples = [corpus.manifest.ids, corpus.labels, corpus.units, holdout_units(corpus)]
        key = digests.of_json([content, rules, samples])
        if key not in self._found:
            self._found[key] = cached_findings(self._store, key, examine)
        return self._found[key]


def by_column(experiment: Experiment) -> dict[str, dict[str, ClipSettings]]:
    """Group the modalities that are read from files by the manifest column that names them."""
    columns: dict[str, dict[str, ClipSettings]] = defaultdict(dict)
    for name, modality in experiment.used.items():
        if isinstance(modality, ClipSettings):
            columns[modality.column][name] = modality
    return columns
