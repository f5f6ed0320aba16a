"""A store gives back what was saved, and notices damage and changed files."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from paretofuse.errors import DamagedArtifactError, StorageError
from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store
from paretofuse.store.fingerprints import MIN_FILES_TO_LIST, fingerprints, hash_locally
from paretofuse.store.registry import Registry
from tests.support import write

KEY, VALUE = "ab" * 32, {"weights": np.arange(5.0), "name": "Ärger"}
DAMAGE = {
    "flip": lambda url: files.write(url, files.read(url)[:-3] + b"\x01" + files.read(url)[-2:]),
    "truncate": lambda url: files.write(url, files.read(url)[:-1]),
    "delete": files.remove,
}


class TestStore:
    """The integration tests repeat these on S3."""

    @pytest.fixture
    def root(self, tmp_path):
        return tmp_path

    @pytest.fixture
    def store(self, root):
        store = Store(f"{root}/store")
        store.save(KEY, VALUE, {"inputs": {"fold": "cd" * 32}})
        return store

    def test_a_saved_value_loads_with_its_lineage(self, store):
        np.testing.assert_equal(store.load(KEY), VALUE)
        assert store.record(KEY)["inputs"] == {"fold": "cd" * 32}
        assert list(store.records([KEY, "ef" * 32])) == [KEY]

    @pytest.mark.parametrize("damage", DAMAGE)
    def test_a_damaged_blob_is_caught_becomes_a_miss_and_can_be_rewritten(self, store, damage):
        digest = store.record(KEY)["blobs"]["arrays.safetensors"]
        DAMAGE[damage](f"{store.url}/blobs/{digest[:2]}/{digest}")
        with pytest.raises(DamagedArtifactError, match=KEY):
            store.load(KEY)
        assert store.record(KEY) is None
        store.save(KEY, VALUE, {})
        np.testing.assert_equal(store.load(KEY), VALUE)

    @pytest.mark.parametrize("damage", DAMAGE)
    def test_a_damaged_record_is_a_miss(self, store, damage):
        DAMAGE[damage](f"{store.url}/records/ab/{KEY}.json")
        assert store.record(KEY) is None

    def test_a_record_with_altered_lineage_is_a_miss(self, store):
        url = f"{store.url}/records/ab/{KEY}.json"
        files.write(url, json.dumps(json.loads(files.read(url)) | {"inputs": {}}).encode())
        assert store.record(KEY) is None

    def test_a_newer_format_is_refused_and_not_overwritten(self, store, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setattr(documents, "FORMAT", documents.FORMAT + 1)
            store.save(KEY, VALUE, {})
        with pytest.raises(StorageError, match="newer paretofuse"):
            store.record(KEY)

    def test_keys_written_after_a_listing_are_found(self, store):
        store.save("cd/first", 1, {})
        assert store.keys_under("cd") == ["cd/first"]
        store.save("cd/second", 2, {})
        assert store.keys_under("cd") == ["cd/first", "cd/second"]

    @pytest.mark.parametrize("n_files", [2, MIN_FILES_TO_LIST])
    def test_a_file_is_hashed_again_only_when_it_changes(self, store, n_files):
        urls, read = [f"{store.url}/clips/{n} ä.wav" for n in range(n_files)], []

        def look():
            def read_all(batches):
                read[:] = [url for batch in batches for url in batch.args[0]]
                return hash_locally(batches)

            read.clear()
            return fingerprints(store, [*urls, f"{store.url}/clips/gone"], "manifest", read_all)

        for url in urls:
            files.write(url, b"one")
        assert (look(), read) == (dict.fromkeys(urls, digests.of_bytes(b"one")), urls)
        assert (len(look()), read) == (n_files, [])
        files.write(urls[1], b"two")
        assert (look()[urls[1]], read) == (digests.of_bytes(b"two"), urls[1:2])


@pytest.mark.parametrize("swap", ["link to the file", "link to the folder", "renamed folder"])
def test_another_file_of_equal_size_and_times_is_hashed_again(tmp_path, monkeypatch, swap):
    store, current, real_stat = Store(f"{tmp_path}/store"), tmp_path / "current", os.stat
    url = str(current if swap == "link to the file" else current / "table.csv")

    def stat_with_equal_times(*arguments, **options):
        times = {f"st_{kind}time{unit}": 1 for kind in "amc" for unit in ("", "_ns")}
        return os.stat_result((*real_stat(*arguments, **options)[:7], 1, 1, 1), times)

    monkeypatch.setattr(os, "stat", stat_with_equal_times)
    for name in "one", "two":
        table = write(tmp_path / name / "table.csv", name)
        if os.path.lexists(current):
            current.rename(tmp_path / "earlier")
        if swap == "renamed folder":
            table.parent.rename(current)
        else:
            current.symlink_to(table if swap == "link to the file" else table.parent)
        assert fingerprints(store, [url], "table") == {url: digests.of_bytes(name.encode())}


def test_a_digest_is_not_remembered_if_a_link_moved_while_it_was_read(tmp_path):
    store, link = Store(f"{tmp_path}/store"), tmp_path / "link"
    one, two = (write(tmp_path / name, name) for name in ("one", "two"))

    def point_at(target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    point_at(one)
    fingerprints(
        store, [str(link)], "table", lambda batches: point_at(two) or hash_locally(batches)
    )
    point_at(one)
    assert fingerprints(store, [str(link)], "table") == {str(link): digests.of_bytes(b"one")}


def test_a_versions_files_and_folders_are_flushed_before_its_log_entry(tmp_path, monkeypatch):
    early, late = set(), set()

    def note(descriptor):
        is_logged = any(tmp_path.glob("names/*/log/*.json"))
        (late if is_logged else early).add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    contents = {"one": b"1", "private/two": b"2"}
    version, _ = Registry(Store(str(tmp_path))).publish("lab", "a", lambda: contents)
    assert [path.name for path in Path(version.folder).iterdir()] == ["one"]
    stored = [*tmp_path.rglob("one"), *tmp_path.rglob("two")]
    folders = {up for path in stored for up in path.parents if up.is_relative_to(tmp_path)}
    assert {path.stat().st_ino for path in [*stored, *folders]} <= early
    assert next(tmp_path.glob("names/*/log")).stat().st_ino in late
    assert version.read("private/two") == b"2"


@pytest.mark.parametrize(
    ("path", "beside", "expected"),
    [
        ("../wav/a.wav", "s3://lab/corpus/lists/all.csv", "s3://lab/corpus/wav/a.wav"),
        ("wav\\a b.wav", "/corpus/all.csv", "/corpus/wav/a b.wav"),
        ("/other/a.wav", "s3://lab/all.csv", "/other/a.wav"),
        ("s3://lab/a@1.wav", "/corpus/all.csv", "s3://lab/a@1.wav"),
    ],
)
def test_paths_start_at_the_file_that_names_them(path, beside, expected):
    assert files.locate(path, beside) == expected
