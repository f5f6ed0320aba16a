"""What is refused in a corpus of long recordings, whose labels are annotated stretches."""

import numpy as np

from paretofuse.audit.auditor import Auditor
from paretofuse.audit.files import unreadable
from paretofuse.audit.findings import Findings
from paretofuse.audit.leaks import leaking_columns
from paretofuse.audit.tables import UserTable, audit_rows, refuse_columns
from paretofuse.errors import Problems
from paretofuse.features.base import Features
from paretofuse.features.catalog import ClipSettings
from paretofuse.features.datasets import unstack
from paretofuse.features.extraction import extract_file
from paretofuse.features.tables.settings import ClipSequenceSettings
from paretofuse.inputs.resolved import ResolvedData, TableFile
from paretofuse.targets.events.corpus import Recordings, label_frames
from paretofuse.values import Dataset, Samples
from paretofuse.values.frames import BACKGROUND

MAX_FILES_READ = 20


def audit_recordings(data: ResolvedData, auditor: Auditor) -> Findings:
    """Refuse a stream that holds the annotations, and events beyond the end of their recording."""
    corpus, findings, lengths = data.corpus, Findings(), []
    assert isinstance(corpus, Recordings)
    for name, modality in data.modalities.items():
        if isinstance(modality, TableFile):
            dataset = auditor.resolver.table(modality)
            streams = {row: stream for row, stream in enumerate(unstack(dataset)) if stream}
            _audit_steps(name, modality.url, streams, corpus, findings)
            audit_rows(UserTable.of(name, modality.url, dataset), corpus, findings)
        elif isinstance(modality.settings, ClipSequenceSettings):
            _audit_clips(name, modality.settings, corpus, findings)
    for source in data.label_sources.values():
        if isinstance(source, TableFile):
            lengths.append(auditor.resolver.table(source))
        else:
            seen = auditor.inspect_files(corpus, source.settings.column, {}, source.settings)
            findings.problems += unreadable(seen)
            lengths.append(_as_lengths({each.row: each.summary.seconds for each in seen}, corpus))
    findings.problems = findings.problems or _beyond_the_end(lengths, corpus)
    return findings


def _audit_clips(name: str, modality: ClipSettings, corpus: Recordings, findings: Findings) -> None:
    """Read a few of the recordings that have events, for all have the same columns."""
    pairs = enumerate(zip(corpus.manifest.clips(modality.column), corpus.spans, strict=True))
    clips = [(row, clip) for row, (clip, spans) in pairs if clip and spans][:MAX_FILES_READ]
    reader = modality.build()
    if streams := {row: stream for row, clip in clips if (stream := extract_file(reader, clip))}:
        _audit_steps(name, f"{clips[0][1]} and the other files", streams, corpus, findings)


def _as_lengths(seconds: dict[int, float | None], corpus: Recordings) -> Dataset:
    """Make the dataset that the extractor `duration` would give, from the seconds by row."""
    values = np.array([[seconds.get(row) or 0] for row in range(len(corpus.labels))], np.float32)
    return Dataset(values, values[:, 0] > 0, ["seconds"])


def _beyond_the_end(lengths: list[Dataset], corpus: Recordings) -> Problems:
    """Label the frames as the run will, which refuses events that no recording reaches."""
    problems, ids = Problems(), corpus.manifest.ids
    recordings = Samples([], np.zeros(len(ids), int), [], None, None)
    with problems.gathered():
        classes = list(corpus.events.classes)
        label_frames(recordings, lengths, corpus.events.rate, classes, corpus.spans, ids)
    return problems


def _audit_steps(
    modality: str, where: str, streams: dict[int, Features], corpus: Recordings, findings: Findings
) -> None:
    """Refuse a column that marks the annotated events. `streams` has recordings by their rows."""
    spans, labels = corpus.spans, []
    for row, stream in streams.items():
        assert stream.times is not None
        labels.append(marks := np.full(len(stream.times), BACKGROUND))
        for start, end, label in sorted(spans[row], key=lambda span: -span[2]):
            marks[(stream.times >= start) & (stream.times < end)] = label
    values, names = np.vstack([s.values for s in streams.values()]), stream.names
    # A clean sensor may well tell every frame, so only a column of a few codes is suspect.
    n_codes = 2 * (len(corpus.events.classes) + 1)
    codes = [c for c, column in enumerate(values.T) if len(np.unique(column)) <= n_codes]
    scores = leaking_columns(values[:, codes], np.concatenate(labels), None) if codes else {}
    reasons = {names[codes[c]]: f"{score:.0%} UAR alone" for c, score in scores.items()}
    refuse_columns(modality, where, reasons, corpus, findings)
