"""The audit that `check`, `run` and `sweep` all make, so that they refuse the same inputs.

Whatever has passed is remembered by content. The modules that examine data are slow to import,
so they are imported only when something new has to be examined.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from paretofuse.audit.cache import EachBatch, looks_at, reading_of, remembered
from paretofuse.audit.duplicates import held_apart
from paretofuse.audit.findings import UNKNOWN, Findings
from paretofuse.audit.training_sets import TrainingSets
from paretofuse.engine.code import identify
from paretofuse.engine.graph import Key
from paretofuse.errors import Problem, Problems
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.tables.settings import TableSettings
from paretofuse.inputs.corpus import Corpus
from paretofuse.inputs.resolved import TableFile
from paretofuse.inputs.resolver import Listing, Resolver
from paretofuse.pipeline.layout import Layout
from paretofuse.store import digests
from paretofuse.targets.catalog import TARGETS

if TYPE_CHECKING:
    from paretofuse.audit.files import Seen


class Planned(NamedTuple):
    """An experiment's data and folds, with the targets of each variant that is trained on them."""

    experiment: Experiment
    layout: Layout
    variants: list[list[Key]]


class Auditor:
    """`reader_for` says who is to read some clips, given the seconds of extraction for each."""

    def __init__(
        self, resolver: Resolver, reader_for: Callable[[list[str], float], EachBatch]
    ) -> None:
        self.resolver, self._store, self._reader_for = resolver, resolver.store, reader_for
        self._found: dict[str, Findings] = {}  # a sweep's cells share most of their data

    def corpus(self, experiment: Experiment) -> Corpus:
        return self.resolver.corpus(experiment)

    def problems(self, plans: list[Planned]) -> list[Problem]:
        """List all that stops a run. A sweep goes on if any of its cells can be trained."""
        found = [self.data(each.experiment) for each in plans]
        problems = [problem for each in found for problem in each.problems]
        for experiment, layout, _ in plans:
            if (address := experiment.target_settings.audit) and not problems:
                content = [identify((address,)).digest, layout.samples, layout.datasets]
                examine = partial(resolve_name(address), layout.data, self)
                own = self._once(layout.corpus, content, examine)
                problems += own.problems
                layout.corpus.audit_notices.extend(own.notices)
        if problems:
            return problems
        for planned, own in zip(plans, found, strict=True):
            if (
                not planned.layout.target.has_row_labels
            ):  # then only the extraction tells its samples
                return []
            examine = partial(self._folds, planned, own.lengths)
            if not (causes := remembered(self._store, planned.variants, examine).problems):
                return []
            problems += causes
        return problems

    def data(self, experiment: Experiment) -> Findings:
        """Examine an experiment's files and tables. It needs no plan, and goes on past faults."""
        corpus, has_labels = self.corpus(experiment), TARGETS[experiment.target].has_row_labels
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
                    parts.append(self._once(corpus, [name, file.read.key], examine))
        found = Findings(problems)
        for part in parts:
            found.problems += part.problems
            found.lengths |= part.lengths
            corpus.audit_notices.extend(part.notices)
        return found

    def _folds(self, planned: Planned, lengths: dict[str, list[int]]) -> Findings:
        """Name a training set that is too small, if each variant fails for one."""
        graph, sets = planned.layout.graph, TrainingSets(planned.layout, lengths)
        failing: dict[Key, str | None] = {}

        def first_cause(keys: Iterable[Key]) -> str | None:
            return next(filter(None, map(failing.__getitem__, keys)), None)

        for stage in graph.behind(chain(*planned.variants)):
            failing[stage.key] = first_cause(stage.needs) or sets.problem_of(stage)
        causes = [cause for targets in planned.variants if (cause := first_cause(targets))]
        return Findings([*causes[:1]] if len(causes) == len(planned.variants) else [])

    def seen(
        self,
        corpus: Corpus,
        column: str,
        modalities: dict[str, ClipSettings],
        timer: ClipSettings | None = None,
    ) -> list["Seen"]:
        """Say what each file of a column holds, of those that exist."""
        from paretofuse.audit.files import Seen
        from paretofuse.audit.probes import Look, Probe

        clips, known = self._clips(corpus, column)
        by_digest = {digest: clip for clip, digest in known.items()}
        probe = Probe(modalities, timer)
        seconds = sum(modality.seconds_per_clip for modality in probe.tables.values())
        fields = looks_at(by_digest, probe, self._store, self._reader_for(list(known), seconds))
        return [
            Seen(row, clip, known[clip], Look(**fields[known[clip]]))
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

            seen = self.seen(corpus, column, modalities)
            return audit_files(corpus, modalities, seen, has_labels)

        clips, known = self._clips(corpus, column)
        content = [known.get(clip or "") for clip in clips]
        return self._once(corpus, [content, reading_of(modalities), has_labels], examine)

    def _table(self, name: str, file: TableFile, corpus: Corpus) -> Findings:
        from paretofuse.audit.tables import UserTable, audit_columns, audit_rows

        dataset = self.resolver.table(file)
        lengths = dataset.present * UNKNOWN if dataset.offsets is None else dataset.lengths
        table = UserTable.of(name, file.url, dataset)
        found = Findings(lengths={name: lengths.tolist()})
        audit_columns(table, corpus, found)
        audit_rows(table, corpus, found)
        return found

    def _once(self, corpus: Corpus, content: object, examine: Callable[[], Findings]) -> Findings:
        rules = corpus.settings.model_dump(
            include={"label", "raters", "allow_duplicates", "allow_columns"}
        )
        samples = [corpus.manifest.ids, corpus.labels, corpus.units, held_apart(corpus)]
        key = digests.of_json([content, rules, samples])
        if key not in self._found:
            self._found[key] = remembered(self._store, key, examine)
        return self._found[key]


def by_column(experiment: Experiment) -> dict[str, dict[str, ClipSettings]]:
    """Sort the modalities that read a file a sample by the manifest column that names the files."""
    columns: dict[str, dict[str, ClipSettings]] = defaultdict(dict)
    for name, modality in experiment.used.items():
        if isinstance(modality, ClipSettings):
            columns[modality.column][name] = modality
    return columns
