"""Keeping the audit's results in the store by content, so that nothing is examined twice."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from paretofuse.audit.findings import Findings
from paretofuse.engine.code import identify
from paretofuse.errors import StageError
from paretofuse.features.catalog import ClipSettings
from paretofuse.store import digests, documents
from paretofuse.store.artifacts import Store
from paretofuse.tracking import Tracker

if TYPE_CHECKING:
    from paretofuse.audit.probes import Probe

FILES_WORTH_PROCESSES, SECONDS_WORTH_PROCESSES = 1000, 10
MOST_CLIPS_IN_A_BATCH = 64

# What a file holds, as the fields of a `Look`; None if the reader could not find the file.
Fields = dict[str, Any] | None
CallFor = Callable[[list[str]], Callable[[], list[Fields]]]
OnDone = Callable[[list[str], list[Fields] | StageError], None]
# Makes the call for each batch of digests, and hands each batch to OnDone with its outcome.
EachBatch = Callable[[list[list[str]], CallFor, OnDone], None]


def remembered(store: Store, inputs: object, examine: Callable[[], Findings]) -> Findings:
    """Examine only what has not passed before. `inputs` holds all that decides the findings."""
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


def looks_at(
    clips: dict[str, str], probe: "Probe", store: Store, each_batch: EachBatch
) -> dict[str, dict[str, Any]]:
    """Given a clip for each digest, say what each holds. Only new content is read."""
    code = identify((f"{probe.__module__}:Probe",))
    readers = reading_of(probe.tables | ({"": probe.timer} if probe.timer else {}))
    identity = digests.of_json([code.digest, code.versions, probe.tracks, readers])
    folder = f"{store.url}/fingerprints/audit-{identity[:16]}"
    parts = {
        part: (documents.read(f"{folder}/{part}.json") or {}).get("looks", {})
        for part in {digest[0] for digest in clips}
    }
    new = sorted(digest for digest in clips if digest not in parts[digest[0]])

    def note(batch: list[str], outcome: list[Fields] | StageError) -> None:
        for place, digest in enumerate(batch):
            look = {"problem": str(outcome)} if isinstance(outcome, StageError) else outcome[place]
            # A file that a worker cannot find is either gone, or out of that worker's sight.
            look = look or probe.look([clips[digest]])[0] or {"problem": "it is gone. Run again."}
            parts[digest[0]][digest] = look

    size = max(1, min(MOST_CLIPS_IN_A_BATCH, len(new) // MOST_CLIPS_IN_A_BATCH))
    batches = [new[start : start + size] for start in range(0, len(new), size)]
    try:
        if batches:
            each_batch(batches, lambda batch: partial(probe.look, [clips[d] for d in batch]), note)
    finally:  # so that Ctrl-C loses nothing
        for part in {digest[0] for digest in new}:
            # A file may have failed for a passing reason, such as being copied just then.
            lasting = {digest: look for digest, look in parts[part].items() if not look["problem"]}
            documents.write(f"{folder}/{part}.json", {"looks": lasting})
    return {digest: parts[digest[0]][digest] for digest in clips}


def on_this_machine(workers: int | None, track: Tracker, seconds_per_clip: float) -> EachBatch:
    """`seconds_per_clip` estimates the time of the extractors that read a clip as a table."""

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
