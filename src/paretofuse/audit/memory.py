"""Looking at many files at once, and at no content twice."""

from contextlib import closing
from dataclasses import asdict
from itertools import chain, groupby

from joblib import Parallel, delayed

from paretofuse.audit.probes import Look, Probe
from paretofuse.corpus.segments import split_digest
from paretofuse.experiment.code import identify
from paretofuse.store import digests, documents
from paretofuse.store.artifacts import Store
from paretofuse.tracking import Tracker

FILES_WORTH_PROCESSES = 1000


def looks_at(
    clips: dict[str, str], probe: Probe, store: Store, workers: int, track: Tracker
) -> dict[str, Look]:
    """Given a clip for each digest. Findings are saved in 16 parts, so Ctrl-C loses few."""
    folder = f"{store.url}/fingerprints/audit-{_identity(probe)}"
    parts: dict[str, documents.Document] = {}
    for part in {digest[0] for digest in clips}:
        parts[part] = (documents.read(f"{folder}/{part}.json") or {}).get("looks", {})
    new = sorted(digest for digest in clips if digest not in parts[digest[0]])
    files = ([clips[d] for d in own] for _, own in groupby(new, lambda d: split_digest(d)[0]))
    # FFmpeg and NumPy work outside the interpreter's lock, but short files are mostly Python.
    prefer = "processes" if len(new) >= FILES_WORTH_PROCESSES else "threads"
    parallel = Parallel(workers, prefer=prefer, return_as="generator")
    with closing(parallel(map(delayed(probe.look), files))) as found:
        looks = chain.from_iterable(found)
        arrivals = zip(track(new, "Audit files"), looks, strict=True)
        for part, own in groupby(arrivals, key=lambda arrival: arrival[0][0]):
            parts[part] |= {digest: asdict(look) for digest, look in own}
            # A file may have failed for a passing reason, such as being copied just then.
            lasting = {digest: look for digest, look in parts[part].items() if not look["problem"]}
            documents.write(f"{folder}/{part}.json", {"looks": lasting})
    return {digest: Look(**parts[digest[0]][digest]) for digest in clips}


def _identity(probe: Probe) -> str:
    """Of what is asked and of the code that answers, so that no old finding outlives an edit."""
    readers = sorted(modality.implementation for modality in probe.tables.values())
    code = identify((f"{Probe.__module__}:Probe", *readers))
    tables = {name: each.arguments() for name, each in probe.tables.items()}
    return digests.of_json([code.digest, code.versions, probe.tracks, tables])[:16]
