"""Reading a corpus's labels, raters' votes and groups, and checking that they can be used."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from paretofuse.corpus import paths
from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.segments import WHOLE
from paretofuse.corpus.spelling import name_parts, spelling_problems
from paretofuse.corpus.tables import column_key
from paretofuse.engine.graph import Call, Graph, Phase, Ref, delayed, unhashed
from paretofuse.errors import InputError, format_list, suggest
from paretofuse.experiment.protocol import CorpusSettings, EvaluationSettings
from paretofuse.features.catalog import ExtractorSettings
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.model.groups import MIN_GROUP_SIZE
from paretofuse.targets.classes.target import encode_samples
from paretofuse.values import Dataset, Samples

THE_REST = "*"
MIN_GROUPS = 3
MAX_DEFAULT_FOLDS = 10
GIVE_FOLDS = "or give the folds yourself in a column, and name it in corpus.fold."
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@dataclass(frozen=True)
class Votes:
    """Soft labels, from several raters who each name a class in a manifest column of their own."""

    counts: list[Counter[str]]  # a sample's votes by class

    @classmethod
    def read(
        cls, manifest: Manifest, raters: list[str], renaming: Mapping[str, str] | None = None
    ) -> "Votes":
        """Count each sample's votes. An empty cell is no vote, nor is a label that was dropped."""
        rows = zip(*map(manifest.column, raters), strict=True)
        if renaming is None:
            return cls([Counter(filter(None, row)) for row in rows])
        return cls([Counter(renaming[v] for v in row if v and v in renaming) for row in rows])

    def labels(self) -> set[str]:
        """Return every class that has a vote."""
        return {label for counts in self.counts for label in counts}

    def majority(self) -> list[str]:
        """Return each sample's most voted class: the first by name in a tie, and "" for none."""
        return [max(sorted(counts), key=counts.__getitem__, default="") for counts in self.counts]

    def memberships(self, labels: list[str]) -> list[list[float]]:
        """Return each class's share of each sample's votes. With none, its label has all."""
        classes = sorted(set(labels))
        shares = []
        for counts, label in zip(self.counts, labels, strict=True):
            cast = counts if any(counts[name] for name in classes) else Counter([label])
            total = sum(cast[name] for name in classes)
            shares.append([cast[name] / total for name in classes])
        return shares

    def problems(self, manifest: Manifest) -> list[str]:
        """Report the rows on which no rater has voted."""
        lines = [n for n, votes in zip(manifest.rows.index, self.counts, strict=True) if not votes]
        if not lines:
            return []
        where = format_list(sorted(lines), most=20)
        return [
            f"{manifest.url}: no rater has voted on line {where}. Add a vote, or remove the row."
        ]

    def notices(self, ids: list[str], labels: list[str], decide_labels: bool) -> list[str]:
        """Say which samples have tied votes, and which classes' votes do not count."""
        notices = []
        tied = [
            name
            for name, counts in zip(ids, self.counts, strict=True)
            if list(counts.values()).count(max(counts.values(), default=0)) > 1
        ]
        if tied and decide_labels:
            notices.append(
                f"The raters are tied on {len(tied)} samples ({format_list(tied)}). "
                "Each is scored as the first of its tied classes by name."
            )
        if strays := sorted(self.labels() - set(labels)):
            notices.append(
                f"No sample's class is {format_list(strays)}, so those votes do not count."
            )
        return notices


class PlannedSamples(NamedTuple):
    """The stages that give the samples which are learned from and scored."""

    samples: Ref[Samples]
    inputs: dict[str, Ref[Dataset]]  # each modality, with a row for each of those samples
    truth: object  # JSON that is equal where their true labels are
    gaps: Call[dict[str, float]] | None = None  # the share of them that lacks each modality


@dataclass(frozen=True)
class Corpus:
    """The samples of an experiment, with the class, group and given fold of each.

    They are sorted by id, so the order of the manifest's rows changes nothing. A target whose
    labels are not one class a row has a subclass.

    Attributes
    ----------
    parts : each sample's given fold, or its part of the official split.
    unknown_labels : a problem for each label that the settings name and the manifest lacks.
    left_out : by id, what is wrong with the file of each sample that was left out.
    recordings : where there are no groups and samples share files, each sample's file.
    audit_notices : the notices that the audit adds.
    """

    settings: CorpusSettings
    manifest: Manifest
    file_columns: list[str]
    labels: list[str]
    groups: list[str] | None
    parts: list[str] | None
    n_dropped: int
    unknown_labels: list[str]
    left_out: dict[str, str]
    votes: Votes | None = None
    recordings: list[str] | None = None
    audit_notices: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, corpus: "Corpus", settings: Any) -> "Corpus":
        """Read a target's labels for a manifest's rows, given its `TargetSettings`."""
        return corpus

    def label_sources(
        self, modalities: dict[str, ExtractorSettings]
    ) -> dict[str, ExtractorSettings]:
        """Return what must be extracted before the samples can be labelled."""
        return {}

    def plan_samples(
        self, graph: Graph, datasets: dict[str, Ref[Dataset]], label_sources: list[Ref[Dataset]]
    ) -> PlannedSamples:
        """Plan the encoding of the labels and groups."""
        memberships = self.votes.memberships(self.labels) if self.votes else None
        columns = self.labels, self.units, self.parts, memberships
        encode = delayed(encode_samples, identity=columns)(
            labels=unhashed(self.labels),
            groups=unhashed(self.units),
            parts=unhashed(self.parts),
            memberships=unhashed(memberships),
        )
        samples = graph.add(encode, "Read labels", Phase.EXTRACT)
        # Fuzzy labels change what is learned, not what is true.
        return PlannedSamples(samples, datasets, self.labels)

    @property
    def units(self) -> list[str] | None:
        """What each sample stays with in every fold: its group, or else its recording."""
        return self.recordings if self.groups is None else self.groups

    @property
    def n_groups(self) -> int:
        return len(self.labels) if self.units is None else len(set(self.units))

    @property
    def n_rows(self) -> int:
        """The number of samples that a learner can be trained on."""
        return len(self.labels)

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self.labels).items()))

    def n_folds(self, asked: int | None) -> int:
        """Return the number of outer folds: as asked, or else one for each group up to a limit."""
        return asked or min(self.n_groups, MAX_DEFAULT_FOLDS)

    def problems(self, evaluation: EvaluationSettings) -> Iterator[str]:
        """List all that is wrong with the ids, labels, groups and given folds."""
        yield from self.unknown_labels
        yield from self.manifest.id_problems()
        yield from self.empty_cells()
        for column in () if self.settings.allow_duplicates else dict.fromkeys(self.file_columns):
            yield from self.manifest.repeated_files([column])
        found = [
            *self._class_problems(),
            *self._group_problems(evaluation.outer_folds),
            *(self._unit_problems() if evaluation.unit == "group" else ()),
            *(self._normalising_problems() if self.settings.normalise else ()),
            *self._part_problems(),
        ]
        yield from (f"{self.manifest.url}: {problem}" for problem in found)

    def empty_cells(self) -> Iterator[str]:
        """Report the empty cells that must be filled. Some of a sample's raters may skip it."""
        for column in self.settings.columns().values():
            if column not in self.settings.raters:
                yield from self.manifest.empty_cells(column)
        yield from self.votes.problems(self.manifest) if self.votes else ()

    def notices(self) -> list[str]:
        """List what a reader of the results should know about the corpus."""
        notices = list(dict.fromkeys(self.audit_notices))
        if self.recordings:
            notices.append("The segments of a recording are held out together.")
        if self.n_dropped:
            notices.append(f"corpus.drop leaves out {self.n_dropped} samples.")
        if self.settings.normalise:
            notices.append(
                f"Each {self.settings.group} is normalised by their own samples, in testing too. "
                "The score holds only where a new one brings as many, with a like mix of classes."
            )
        if self.left_out:
            notices.append(f"Left out for a bad file: {format_list(sorted(self.left_out))}.")
        if lone := self._lone_classes():
            unit = "recording" if self.recordings else "group"
            notices.append(
                f"Only one {unit} has {format_list(lone)}; held out, it cannot be recognised."
            )
        if lacking := self.missing_from_dev():
            notices.append(
                f"dev has no {format_list(lacking)}, so choices use folds of train instead."
            )
        if self.votes:
            notices += self.votes.notices(self.manifest.ids, self.labels, not self.settings.label)
        return notices

    def score_notices(self) -> Iterator[str]:
        """Say what a score on this corpus does not show."""
        if self.groups is None:
            yield (
                "The corpus has no groups, so one speaker may be in both training and testing. "
                "The score may not hold for new speakers."
            )

    def missing_from_dev(self) -> list[str]:
        """Return the classes that an official split has in train and not in dev."""
        pairs = set(zip(self.parts or [], self.labels, strict=False)) if self.settings.split else ()
        train, dev = ({label for part, label in pairs if part == own} for own in ("train", "dev"))
        return sorted(train - dev) if dev else []

    def _lone_classes(self) -> list[str]:
        return [] if self.units is None else _spread(self.labels, self.units, lone=True)

    def _class_problems(self) -> Iterator[str]:
        column = self.settings.label or "the raters' majority"
        n_classes = len(set(self.labels) - {""})
        if n_classes < 2:
            yield f"{column} holds fewer than two classes. Check corpus.label."
        elif n_classes > max(20, len(self.labels) / 2):
            yield (
                f"{column} holds {n_classes} different values in {len(self.labels)} rows, "
                "so it looks like ids or measurements. Name a column of classes."
            )
        elif self.recordings and self.n_groups > 1 and len(self._lone_classes()) == n_classes:
            yield (
                f"each class of {column} is in one recording only, so a model could tell the "
                f"classes by their recordings. Add recordings, {GIVE_FOLDS}"
            )
        elif self.n_groups > 1 and len(self._lone_classes()) == n_classes:
            yield (
                f"each class of {column} is in one group only, so a held-out group's is unknown. "
                "Name other groups, such as sessions, in corpus.group."
            )
        voted = self.votes.labels() if self.votes else ()
        yield from spelling_problems(column, [*self.labels, *voted])

    def _unit_problems(self) -> Iterator[str]:
        if self.groups and (mixed := _spread(self.groups, self.labels, lone=False)):
            yield (
                f"{self.settings.group} {format_list(mixed)} has more than one class, so it cannot "
                'be scored as one. Name other groups, or set evaluation.unit = "sample".'
            )

    def _normalising_problems(self) -> Iterator[str]:
        groups, advice = self.groups or [], "Remove corpus.normalise."
        if not _spread(groups, self.labels, lone=False):
            yield f"each group has one class, which normalising would erase. {advice}"
        elif small := sorted(name for name, n in Counter(groups).items() if n < MIN_GROUP_SIZE):
            yield (
                f"{format_list(small)} has under {MIN_GROUP_SIZE} samples to normalise by. {advice}"
            )

    def _group_problems(self, outer_folds: int | None) -> Iterator[str]:
        what = "samples" if self.groups is None else f"groups in {self.settings.group}"
        what = "recordings" if self.recordings else what
        if self.recordings and self.n_groups < MIN_GROUPS:
            yield (
                f"too few recordings: {self.n_groups}. A recording's segments resemble each other, "
                f"so they are held out together. Give at least {MIN_GROUPS}, {GIVE_FOLDS}"
            )
        elif self.n_groups < MIN_GROUPS and not self.settings.split:
            yield (
                f"too few {what}: {self.n_groups}. Testing on one, choosing on another and "
                f"training on the rest takes at least {MIN_GROUPS} speakers. Add some, or set "
                'corpus.group = "none" for a speaker-dependent score.'
            )
        elif outer_folds and outer_folds > self.n_groups:
            yield f"{self.n_groups} {what} cannot fill {outer_folds} outer_folds. Ask for fewer."
        yield from spelling_problems(self.settings.group, self.groups or [], name_parts)

    def _part_problems(self) -> Iterator[str]:
        if self.parts is None:
            return
        column, names = self.settings.fold or self.settings.split, set(self.parts) - {""}
        if self.settings.fold:
            yield from spelling_problems(self.settings.fold, self.parts)
            if len(names) < 2:
                yield f"{column} holds fewer than two folds. Check corpus.fold."
        elif not {"train", "test"} <= names <= {"train", "dev", "test"}:
            listed = format_list(sorted(names))
            yield f"{column} holds {listed}. Use train and test, and dev if you like."
        pairs = set(zip(self.groups or [], self.parts, strict=False))
        held_out = names if self.settings.fold else {"test"}
        training_groups = [{group for group, part in pairs if part != held} for held in held_out]
        if self.groups and len(names) > 1 and min(map(len, training_groups)) < 2:
            yield f"{column} leaves one group to train on, and choices need two. Hold out fewer."
        if self.groups and (divided := _spread(self.groups, self.parts, lone=False)):
            yield (
                f"{self.settings.group} {format_list(divided)} is in more than one {column}, which "
                'would flatter the score. Keep each group in one, or set corpus.group = "none".'
            )


def read_corpus(
    settings: CorpusSettings, file_columns: list[str], base_url: str, bad: BadClips
) -> Corpus:
    """Read the manifest, rename and drop labels as the settings say, and leave out bad clips.

    `file_columns` name each sample's files, and relative paths start at the folder of `base_url`.
    """
    url = paths.find(settings.manifest, base_url)
    folder = paths.find(settings.folder, base_url) if settings.folder else None
    manifest = read_manifest(url, list(settings.columns().values()), file_columns, folder=folder)
    if absent := manifest.absent_columns(settings.columns()):
        raise InputError(*absent, *manifest.id_problems())
    raw = Votes.read(manifest, settings.raters)
    labels = manifest.column(settings.label) if settings.label else raw.majority()
    renaming, unknown = _renaming(settings, set(labels) | raw.labels())
    kept = [row for row, label in enumerate(labels) if label in renaming]
    manifest = manifest.take(sorted(kept, key=manifest.ids.__getitem__))
    columns = filter(manifest.has, file_columns if bad.problems else ())
    listed = (pair for c in columns for pair in zip(manifest.ids, manifest.clips(c), strict=True))
    left_out = bad.among(listed, len(manifest.ids))
    manifest = manifest.take([row for row, name in enumerate(manifest.ids) if name not in left_out])
    parts = manifest.column(settings.fold) if settings.fold else None
    if settings.split:
        parts = [SPLIT_NAMES.get(part.lower(), part) for part in manifest.column(settings.split)]
    groups = manifest.column(settings.group_column) if settings.group_column else None
    votes = Votes.read(manifest, settings.raters, renaming) if settings.raters else None
    if votes and not settings.label:
        classes = votes.majority()
    else:
        classes = [renaming[label] for label in manifest.column(settings.label)]
    recordings = None if groups else _recordings(manifest, file_columns, classes, parts)
    omitted = len(labels) - len(kept), unknown, left_out
    return Corpus(
        settings, manifest, file_columns, classes, groups, parts, *omitted, votes, recordings
    )


def _recordings(
    manifest: Manifest, file_columns: list[str], labels: list[str], parts: list[str] | None
) -> list[str] | None:
    """Name each sample's recording, if the folds have to keep recordings whole."""
    # A whole file that is read for two samples is a duplicate, which the audit judges. But rows
    # of features that name one file describe parts of it, whether or not they give the times.
    is_cut = set(manifest.spans) != {WHOLE}
    read = sorted({*map(column_key, file_columns)})
    columns = ["file", *read] if is_cut else [] if read else ["file"]
    names: list[str | None] = [None] * len(labels)
    first_cells: dict[str, str] = {}  # by URL, for a file may be spelled in two ways
    for column in filter(manifest.has, dict.fromkeys(columns)):
        cells = zip(manifest.urls(column), manifest.column(column), strict=True)
        for row, (url, cell) in enumerate(cells):
            if url and not names[row]:
                names[row] = first_cells.setdefault(url, cell)
    recordings = [name or sample for name, sample in zip(names, manifest.ids, strict=True)]
    if not first_cells or len(set(recordings)) == len(recordings):
        return None
    if parts is None:
        return recordings
    # The given folds stand. Inner folds keep recordings whole too, if there are plenty.
    per_class = Counter(label for label, _ in set(zip(labels, recordings, strict=True)))
    is_plenty = min(per_class.values()) >= MAX_DEFAULT_FOLDS
    return recordings if is_plenty and not _spread(recordings, parts, lone=False) else None


def _renaming(settings: CorpusSettings, labels: set[str]) -> tuple[dict[str, str], list[str]]:
    """Return the class of each kept label, and a problem for each label that no sample has."""
    mapping: dict[str, str | None] = dict.fromkeys(settings.drop)
    mapping |= {label: name for name, members in settings.classes.items() for label in members}
    unknown = [
        f"corpus.{'drop' if mapping[label] is None else 'classes'}: no sample's "
        f"{settings.label or 'label'} is {label!r}. {suggest(label, sorted(labels))}"
        for label in mapping
        if label not in labels and label != THE_REST
    ]
    classes = {label: mapping.get(label, mapping.get(THE_REST, label)) for label in labels}
    return {label: name for label, name in classes.items() if name is not None}, unknown


def _spread(names: list[str], over: list[str], lone: bool) -> list[str]:
    """Return the names that occur with one value of `over` if `lone`, and else with several."""
    seen = defaultdict(set)
    for name, value in zip(names, over, strict=True):
        if name and value:
            seen[name].add(value)
    return sorted(name for name, values in seen.items() if (len(values) == 1) == lone)
