"""One set of promises, for a folder and for an S3 server."""

import json

import numpy as np
import pytest

from paretofuse.errors import DamagedArtifactError, InputError, StorageError
from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store
from paretofuse.store.fingerprints import FILES_WORTH_A_LISTING, fingerprints, read_here

KEY, VALUE = "ab" * 32, {"weights": np.arange(5.0), "name": "Ärger"}
DAMAGE = {
    "flip": lambda url: files.write(url, files.read(url)[:-3] + b"\x01" + files.read(url)[-2:]),
    "truncate": lambda url: files.write(url, files.read(url)[:-1]),
    "delete": files.remove,
}


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    root = str(tmp_path) if request.param == "folder" else request.getfixturevalue("bucket")
    store = Store(f"{root}/store")
    store.save(KEY, VALUE, {"inputs": {"fold": "cd" * 32}})
    return store


def test_a_saved_value_loads_with_its_lineage(store):
    np.testing.assert_equal(store.load(KEY), VALUE)
    assert store.record(KEY)["inputs"] == {"fold": "cd" * 32}
    assert list(store.records([KEY, "ef" * 32])) == [KEY]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_blob_is_caught_becomes_a_miss_and_can_be_rewritten(store, damage):
    digest = store.record(KEY)["blobs"]["arrays.safetensors"]
    DAMAGE[damage](f"{store.url}/blobs/{digest[:2]}/{digest}")
    with pytest.raises(DamagedArtifactError, match=KEY):
        store.load(KEY)
    assert store.record(KEY) is None
    store.save(KEY, VALUE, {})
    np.testing.assert_equal(store.load(KEY), VALUE)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_a_miss(store, damage):
    DAMAGE[damage](f"{store.url}/records/ab/{KEY}.json")
    assert store.record(KEY) is None


def test_a_record_with_altered_lineage_is_a_miss(store):
    url = f"{store.url}/records/ab/{KEY}.json"
    files.write(url, json.dumps(json.loads(files.read(url)) | {"inputs": {}}).encode())
    assert store.record(KEY) is None


def test_a_newer_format_is_refused_and_not_overwritten(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(documents, "FORMAT", documents.FORMAT + 1)
        store.save(KEY, VALUE, {})
    with pytest.raises(StorageError, match="newer paretofuse"):
        store.record(KEY)


def test_keys_written_after_a_listing_are_found(store):
    store.save("cd/first", 1, {})
    assert store.keys_under("cd") == ["cd/first"]
    store.save("cd/second", 2, {})
    assert store.keys_under("cd") == ["cd/first", "cd/second"]


@pytest.mark.parametrize("n_files", [2, FILES_WORTH_A_LISTING])
def test_a_file_is_hashed_again_only_when_it_changes(store, n_files):
    urls, read = [f"{store.url}/clips/{n} ä.wav" for n in range(n_files)], []

    def look():
        def read_all(batches):
            read[:] = [url for batch in batches for url in batch.args[0]]
            return read_here(batches)

        read.clear()
        return fingerprints(store, [*urls, f"{store.url}/clips/gone"], "manifest", read_all)

    for url in urls:
        files.write(url, b"one")
    assert (look(), read) == (dict.fromkeys(urls, digests.of_bytes(b"one")), urls)
    assert (len(look()), read) == (n_files, [])
    files.write(urls[1], b"two")
    assert (look()[urls[1]], read) == (digests.of_bytes(b"two"), urls[1:2])


def test_a_missing_bucket_is_named(s3):
    with pytest.raises(StorageError, match="no-such-bucket"):
        Store("s3://no-such-bucket/store").save(KEY, VALUE, {})


def test_credentials_in_a_url_are_refused_without_being_repeated():
    with pytest.raises(InputError) as caught:
        files.locate("s3://user:hunter2@bucket/store")
    assert "hunter2" not in str(caught.value)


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
