"""A corpus of long recordings, whose `label` column names their annotation files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

from paretofuse.corpus.annotations import Annotation, read_annotations
from paretofuse.corpus.formats import content_at
from paretofuse.corpus.segments import WHOLE
from paretofuse.corpus.spelling import spelling
from paretofuse.errors import ContentError, InputError, Problems, some, suggest
from paretofuse.experiment.corpus import Corpus
from paretofuse.experiment.events import EventSettings
from paretofuse.experiment.graph import Graph, Key, call
from paretofuse.features.catalog import ClipSettings, ExtractorSettings, SequenceTableSettings
from paretofuse.values.frames import BACKGROUND_NAME

FEWEST_GROUPS_WITH_EVENTS = 3  # one to test on, one to tune on and one to train on


@dataclass(frozen=True, kw_only=True)
class Recordings(Corpus):
    events: EventSettings
    annotations: list[list[Annotation]]

    @classmethod
    def of(cls, corpus: Corpus, events: EventSettings) -> Self:
        if set(corpus.manifest.spans) - {WHOLE}:
            raise InputError(
                f"{corpus.manifest.url}: events are found in whole recordings. Give it a row a "
                "recording, and move start and end to an annotation file."
            )
        urls = corpus.manifest.urls(corpus.settings.label)
        annotations: list[list[Annotation]] = [[] for _ in urls]
        problems = Problems()
        for url in dict.fromkeys(filter(None, urls)):
            with problems.gathered():
                rows = [row for row, own in enumerate(urls) if own == url]
                for row, annotation in _read(url, corpus, rows):
                    annotations[row].append(annotation)
        problems.raise_any()
        # Only frames have labels. The files' names must not reach any key in their place.
        fields = vars(replace(corpus, labels=[BACKGROUND_NAME] * len(urls)))
        return cls(**fields, events=events, annotations=annotations)

    @property
    def spans(self) -> list[list[tuple[float, float, int]]]:
        """Each recording's events: their start, end and class."""
        return [
            [(a.start, a.end, label) for a in own if (label := self.events.class_of(a))]
            for own in self.annotations
        ]

    @property
    def class_counts(self) -> dict[str, int]:
        counts = Counter(label for own in self.spans for *_, label in own)
        return {name: counts[label] for label, name in enumerate(self.events.classes, start=1)}

    @property
    def n_rows(self) -> int:
        """The frames up to the last annotations. The true number is known after extraction."""
        seconds = sum(max((each.end for each in own), default=0) for own in self.annotations)
        return max(1, round(seconds * self.events.rate))

    def in_frames(
        self, graph: Graph, recordings: Key, lengths: dict[str, Key], datasets: dict[str, Key]
    ) -> tuple[Key, dict[str, Key]]:
        """The stages that make frames the samples, and each modality a vector a frame."""
        clock = {"rate": self.events.rate}
        given = {"spans": self.spans, "ids": self.manifest.ids}
        label = call(
            "stages.frames:label_frames",
            {"recordings": recordings, "lengths": list(lengths.values())},
            clock | {"classes": list(self.events.classes)},
            given=given,
            identity=given,
        )
        samples, aligned = graph.add(label, "Label frames"), {}
        for name, dataset in datasets.items():
            align = call("stages.frames:align", {"samples": samples, "dataset": dataset}, clock)
            aligned[name] = graph.add(align, f"Align {name}", seconds=1e-6 * self.n_rows)
        return samples, aligned

    def notices(self) -> list[str]:
        notices = super().notices()
        if self.groups is None:
            notices.append("With no groups, whole recordings are held out, but not their speakers.")
        return notices

    def _lone_classes(self) -> list[str]:
        return []

    def _class_problems(self) -> Iterator[str]:
        texts = sorted({each.label for own in self.annotations for each in own})
        tiers = sorted({each.tier for own in self.annotations for each in own} - {""})
        groups = list(zip(self.groups or self.manifest.ids, self.spans, strict=True))
        for label, (name, patterns) in enumerate(self.events.classes.items(), start=1):
            having = {g for g, own in groups for start, end, c in own if c == label and end > start}
            if not having:
                within = f" Tiers: {some(tiers)}." if self.events.tiers != ["*"] else ""
                advice = suggest(patterns[0], texts) if any(texts) else 'None has a text: use "*".'
                yield f"no annotation marks a stretch of {name} (events.classes). {advice}{within}"
            elif len(having) < FEWEST_GROUPS_WITH_EVENTS and not self.settings.split:
                yield (
                    f"only {some(sorted(having))} has {name}. Testing, tuning and training need "
                    f"it in {FEWEST_GROUPS_WITH_EVENTS} groups. Add recordings, or split long ones."
                )


def timekeepers(
    modalities: dict[str, ExtractorSettings], corpus: Corpus
) -> dict[str, ExtractorSettings]:
    """What tells each recording's length. It is the same whichever modalities are in use and
    however they are extracted, so that a sweep's cells are scored on the same frames."""
    keepers: dict[str, ExtractorSettings] = {}
    for name, modality in sorted(modalities.items()):
        if isinstance(modality, SequenceTableSettings) and modality.time:
            keepers[name] = modality
        elif isinstance(modality, ClipSettings) and modality.kind == "sequences":
            column = modality.column
            if corpus.manifest.has(column) and any(corpus.manifest.column(column)):
                keepers[f"{column} durations"] = modality.duration()
    return keepers


def _read(url: str, corpus: Corpus, rows: list[int]) -> list[tuple[int, Annotation]]:
    """A file that several recordings name has to say which one each annotation belongs to."""
    try:
        annotations = read_annotations(content_at(url, "annotation file"))
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None
    if len(rows) == 1:
        return [(rows[0], each) for each in annotations]
    manifest = corpus.manifest
    known: dict[str, int] = {}
    for cells in map(manifest.column, filter(manifest.has, corpus.file_columns)):
        for row in filter(cells.__getitem__, rows):
            path = PurePosixPath(cells[row].replace("\\", "/"))
            known |= dict.fromkeys(map(spelling, (path.stem, path.name, cells[row])), row)
    known |= {spelling(manifest.ids[row]): row for row in rows}
    owned = [(known[name], a) for a in annotations if (name := spelling(a.recording)) in known]
    if annotations and not owned:
        raise InputError(
            f"{url}: {len(rows)} recordings share it, but it names none of them. "
            "Give it a column `recording` with their ids, or give each a file of its own."
        )
    return owned
