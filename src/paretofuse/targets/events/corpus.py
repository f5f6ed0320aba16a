"""A corpus of long recordings, whose `label` column names annotation files, and its frames."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from paretofuse.corpus.annotations import (
    Annotation,
    AnnotationFile,
    RecordingNames,
    read_annotation_file,
)
from paretofuse.corpus.cells import UNKNOWN_NUMBER
from paretofuse.corpus.formats import read_table_bytes
from paretofuse.corpus.segments import WHOLE, time_columns
from paretofuse.engine.graph import Graph, Phase, Ref, delayed, unhashed, value_of
from paretofuse.errors import ContentError, InputError, Problems, format_list, suggest
from paretofuse.features.catalog import ClipSettings, ExtractorSettings
from paretofuse.features.datasets import durations, on_clock
from paretofuse.features.tables.settings import SequenceTableSettings
from paretofuse.inputs.corpus import Corpus, PlannedSamples
from paretofuse.targets.events.settings import EventSettings
from paretofuse.values import Dataset, Samples
from paretofuse.values.frames import BACKGROUND, BACKGROUND_NAME, frame_times, recording_of

Span = tuple[float, float, int]  # its start, its end and its class

LEEWAY = 1.0  # seconds by which an event may start after its recording's end
MIN_GROUPS_WITH_EVENTS = 3  # one to test on, one to tune on and one to train on
NO_TEXTS = 'None has a text: name its column in events.column, or use "*".'


@dataclass(frozen=True, kw_only=True)
class Recordings(Corpus):
    """A corpus of long recordings, with each one's annotations."""

    events: EventSettings
    annotations: list[list[Annotation]]

    @classmethod
    def of(cls, corpus: Corpus, settings: EventSettings) -> Self:
        """Read the annotation files that a corpus's label column names."""
        if set(corpus.manifest.spans) - {WHOLE}:
            raise InputError(
                f"{corpus.manifest.url}: events are found in whole recordings. Give it a row a "
                f"recording, and move {format_list(time_columns(corpus.manifest.rows))} to an "
                "annotation file, or rename them."
            )
        by_id = _annotations(corpus, settings)
        annotations = [by_id[name] for name in corpus.manifest.ids]
        # Only frames have labels. The files' names must not reach any key in their place.
        fields = vars(replace(corpus, labels=[BACKGROUND_NAME] * len(annotations)))
        return cls(**fields, events=settings, annotations=annotations)

    def label_sources(
        self, modalities: dict[str, ExtractorSettings]
    ) -> dict[str, ExtractorSettings]:
        """Return what tells each recording's length.

        It is the same whichever modalities are in use and however they are extracted, so that a
        sweep's cells are scored on the same frames.
        """
        sources: dict[str, ExtractorSettings] = {}
        for name, modality in sorted(modalities.items()):
            if isinstance(modality, SequenceTableSettings) and modality.time:
                sources[name] = modality
            elif isinstance(modality, ClipSettings) and modality.kind == "sequences":
                column = modality.column
                if self.manifest.has(column) and any(self.manifest.column(column)):
                    sources[f"{column} durations"] = modality.duration()
        return sources

    def plan_samples(
        self, graph: Graph, datasets: dict[str, Ref[Dataset]], label_sources: list[Ref[Dataset]]
    ) -> PlannedSamples:
        """Make frames the samples, and each modality a vector a frame."""
        rate, spans, ids = self.events.rate, self.spans, self.manifest.ids
        label = delayed(label_frames, identity=[spans, ids])(
            recordings=value_of(super().plan_samples(graph, datasets, []).samples),
            lengths=value_of(label_sources),
            rate=rate,
            classes=list(self.events.classes),
            spans=unhashed(spans),
            ids=unhashed(ids),
        )
        samples = graph.add(label, "Label frames", Phase.PREPARE)
        frames = {
            name: graph.add(
                delayed(align)(samples=value_of(samples), dataset=value_of(dataset), rate=rate),
                f"Align {name}",
                Phase.PREPARE,
                seconds=1e-6 * self.n_rows,
            )
            for name, dataset in datasets.items()
        }
        return PlannedSamples(samples, frames, samples, delayed(gaps)(frames=value_of(frames)))

    @property
    def spans(self) -> list[list[Span]]:
        """Each recording's events."""
        return [
            [(a.start, a.end, label) for a in marked if (label := self.events.class_of(a))]
            for marked in self.annotations
        ]

    @property
    def class_counts(self) -> dict[str, int]:
        counts = Counter(label for spans in self.spans for *_, label in spans)
        return {name: counts[label] for label, name in enumerate(self.events.classes, start=1)}

    @property
    def n_rows(self) -> int:
        """The frames up to the last annotations. The true number is known after extraction."""
        seconds = sum(max((a.end for a in marked), default=0) for marked in self.annotations)
        return max(1, round(seconds * self.events.rate))

    def notices(self) -> list[str]:
        notices = super().notices()
        if self.groups is None:
            notices.append("With no groups, whole recordings are held out, but not their speakers.")
        return notices

    def score_notices(self) -> Iterator[str]:
        return iter(())  # `notices` says what is held out

    def _lone_classes(self) -> list[str]:
        return []

    def _class_problems(self) -> Iterator[str]:
        texts = sorted({a.label for marked in self.annotations for a in marked})
        tiers = sorted({a.tier for marked in self.annotations for a in marked} - {""})
        groups = list(zip(self.groups or self.manifest.ids, self.spans, strict=True))
        for label, (name, patterns) in enumerate(self.events.classes.items(), start=1):
            having = {
                g for g, spans in groups for start, end, c in spans if c == label and end > start
            }
            if not having:
                within = f" Tiers: {format_list(tiers)}." if self.events.tiers != ["*"] else ""
                advice = suggest(patterns[0], texts) if any(texts) else NO_TEXTS
                yield f"no annotation marks a stretch of {name} (events.classes). {advice}{within}"
            elif len(having) < MIN_GROUPS_WITH_EVENTS and not self.settings.split:
                yield (
                    f"only {format_list(sorted(having))} has {name}. Testing, tuning and training "
                    f"need it in {MIN_GROUPS_WITH_EVENTS} groups. Add recordings, or split long "
                    "ones."
                )


def label_frames(
    recordings: Samples,
    lengths: list[Dataset],
    rate: float,
    classes: list[str],
    spans: list[list[Span]],
    ids: list[str],
) -> Samples:
    """Cut recordings into frames, and label each with the event that covers its middle.

    Where events overlap, the first class wins. An event too short to cover the middle of any frame
    gets the nearest one. Without groups each recording is a group, since neighbouring frames would
    leak into each other's folds.
    """
    seconds = durations(lengths)
    Problems(
        f"{name} lasts {length:.1f} s, but has an event that starts at {max(events)[0]:.1f} s. "
        "Check that its annotations are its own, and that their times are in seconds."
        for name, length, events in zip(ids, seconds, spans, strict=True)
        if events and max(events)[0] > length + LEEWAY
    ).raise_any()
    times = frame_times(seconds, rate)
    owners, labels = recording_of(times), np.full(len(times), BACKGROUND)
    bounds = np.searchsorted(owners, range(1, len(ids)))
    for events, ticks, marks in zip(
        spans, np.split(times, bounds), np.split(labels, bounds), strict=True
    ):
        for start, end, label in sorted(events, key=lambda span: -span[2]):
            first, last = np.searchsorted(ticks, [start, end])
            if first == last and end > max(start, 0) and start < len(ticks) / rate:
                first = np.abs(ticks - (start + end) / 2).argmin()
                last = first + 1
            marks[first:last] = label
    grouped = recordings.groups is not None
    return Samples(
        [BACKGROUND_NAME, *classes],
        labels,
        recordings.group_names if grouped else ids,
        owners if recordings.groups is None else recordings.groups[owners],
        recordings.parts and [recordings.parts[owner] for owner in owners],
        times=times,
        target=EventSettings.target,
    )


def align(samples: Samples, dataset: Dataset, rate: float) -> Dataset:
    """Resample a modality's sequences to one vector for each frame."""
    assert samples.times is not None
    return on_clock(dataset, samples.times, rate)


def gaps(frames: dict[str, Dataset]) -> dict[str, float]:
    """Return the share of the frames that lack each modality, if any do."""
    shares = {name: float(np.mean(~dataset.present)) for name, dataset in frames.items()}
    return {name: share for name, share in shares.items() if share}


def _annotations(corpus: Corpus, events: EventSettings) -> dict[str, list[Annotation]]:
    """Each recording's annotations, by its id.

    Recordings that a run leaves out still count here, since a shared table has their rows too.
    """
    manifest = corpus.manifest.whole or corpus.manifest
    names, kept = RecordingNames(manifest, corpus.file_columns), set(corpus.manifest.ids)
    readers = defaultdict(set)
    for row, url in enumerate(manifest.urls(corpus.settings.label)):
        readers[url].add(row)
    by_id: dict[str, set[Annotation]] = {name: set() for name in manifest.ids}
    strays, problems = [], Problems()
    for url, rows in readers.items():
        if url and any(manifest.ids[row] in kept for row in rows):
            with problems.gathered():
                for line, row, annotation in _read(url, events, names, rows):
                    if row in rows:
                        by_id[manifest.ids[row]].add(annotation)  # Raven repeats it for each view
                    elif manifest.ids[row] in kept and events.class_of(annotation):
                        strays.append((url, line, manifest.ids[row], annotation))
    problems.raise_any()
    Problems(
        f"{url}: line {line} is an event of {name}, for which {manifest.url} names another "
        "annotation file that lacks it. Move the row there, or name this file for both."
        for url, line, name, annotation in strays
        if annotation not in by_id[name]
    ).raise_any()
    return {name: sorted(annotations) for name, annotations in by_id.items()}


def _read(
    url: str, events: EventSettings, names: RecordingNames, rows: set[int]
) -> list[tuple[int, int, Annotation]]:
    """Each annotation with its line and its recording's row, given the rows that name the file."""
    try:
        file = read_annotation_file(read_table_bytes(url, "annotation file"), events.column)
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None
    owners = _owners(url, file, names, rows)
    entries, problems = [], Problems()
    for line, event in zip(file.lines, file.annotations, strict=True):
        entries.append((line, owners[event.recording], event._replace(recording="")))
        is_labelled = event.label.lower() not in UNKNOWN_NUMBER
        if event.start == event.end and is_labelled and events.class_of(event):
            problems.append(
                f"{url}: {event.label!r} at {event.start:g} s has no length, so its frames would "
                "count as no event. Give it an end, or remove it."
            )
    problems.raise_any()
    return entries


def _owners(
    url: str, file: AnnotationFile, names: RecordingNames, rows: set[int]
) -> dict[str, int]:
    """The manifest's row for each name of a recording in the file."""
    named = [each.recording for each in file.annotations]
    fitting = {name: names.rows_named(name, file.names_files, rows) for name in set(named)}
    if len(rows) == 1:
        fitting[""] = list(rows)
        # Here an `id` is the annotation's own, unless it is plainly a recording's.
        are_numbers = all(map(str.isdigit, named)) and len(set(named)) == len(named)
        if file.recording_column == "id" and (are_numbers or not any(map(fitting.get, named))):
            return dict.fromkeys(named, min(rows))
    elif named and not any(fitting.values()):
        raise InputError(
            f"{url}: {len(rows)} recordings share it, but it names none of them. "
            "Give it a column `recording` with their ids, or give each a file of its own."
        )
    first_lines = dict(zip(reversed(named), reversed(file.lines), strict=True))
    Problems(
        f"{url}: line {first_lines[name]} has the {file.recording_column} {name!r}, which "
        + (
            "fits several recordings. Give its folder too, or its id."
            if fitting[name]
            else "is no recording of the manifest. Correct it, list that recording, or remove "
            "its rows."
        )
        for name in dict.fromkeys(named)
        if len(fitting[name]) != 1
    ).raise_any()
    return {name: fitting[name][0] for name in named}
