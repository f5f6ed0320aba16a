"""The clip cache: features are stored a batch of clips at a time, and found by clip content."""

import time
from collections import defaultdict
from typing import Any

from paretofuse.errors import InputError, Problems
from paretofuse.features.base import Features
from paretofuse.features.datasets import Layouts, absent_modality_message, stack
from paretofuse.features.extraction import HeldFile, cached_extractor, extract_file
from paretofuse.store import digests
from paretofuse.store.artifacts import Record, Store
from paretofuse.values import Dataset

# Blocks of clips that share a layout: their digests, feature names, values and times.
Shard = list[dict[str, Any]]


def index(store: Store, extraction_key: str) -> dict[str, str]:
    """Map the digest of each clip that this extraction has cached to the key of its shard."""
    records = store.records(store.keys_under(extraction_key))
    return {clip: key for key, record in records.items() for clip in record["clips"]}


def extract_shard(
    store: Store,
    extraction_key: str,
    extractor: str,
    arguments: dict[str, Any],
    locations: dict[str, str],
    urls: dict[str, str],
    lineage: Record,
) -> Problems:
    """Extract the clips, given by digest, and save those that could be read."""
    reader = cached_extractor(extractor, arguments | locations)
    problems, layouts, start = Problems(), Layouts(), time.perf_counter()
    blocks: defaultdict[int | None, dict[str, Any]] = defaultdict(dict)
    with HeldFile() as held:
        for digest in sorted(urls):  # which puts a file's segments together
            with problems.gathered():
                clip = extract_file(reader, urls[digest], digest, held)
                blocks[clip and layouts.number(clip)][digest] = clip
    shard = [
        {
            "clips": list(block),
            "names": None if layout is None else layouts.examples[layout].names,
            "values": [clip and clip.values for clip in block.values()],
            "times": [clip and clip.times for clip in block.values()],
        }
        for layout, block in blocks.items()
    ]
    if clips := [digest for block in blocks.values() for digest in block]:
        record = {**lineage, "clips": clips, "seconds": round(time.perf_counter() - start, 3)}
        store.save(f"{extraction_key}/{digests.of_json(clips)}", shard, record)
    return problems


def assemble(
    shards: list[Shard], clips: list[str | None], urls: list[str | None], required: bool = True
) -> Dataset:
    """Build the dataset of these clips from their shards. None is a sample with no file."""
    by_digest = {
        digest: Features(values, block["names"], times)
        for shard in shards
        for block in shard
        for digest, values, times in zip(
            block["clips"], block["values"], block["times"], strict=True
        )
        if values is not None
    }
    dataset = stack([by_digest.get(digest or "") for digest in clips], urls)
    if required and not dataset.present.any():
        raise InputError(absent_modality_message(next(filter(None, urls))))
    return dataset
