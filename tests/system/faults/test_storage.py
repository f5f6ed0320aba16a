"""An S3 server that fails: readers see whole versions, and a failure is never a cache miss."""

import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Barrier

import numpy as np
import pytest

from paretofuse.errors import CannotPublishError, ConflictError, StorageError
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.store.registry import Registry
from paretofuse.store.verification import verify_store
from tests.support import cli, command, table_experiment

KEY = "ab" * 32


def publish(registry, text):
    contents = {"one": text.encode(), "two": text.encode() * 2}
    return registry.publish("lab/model", text, lambda: contents, keeps=[])[0]


def is_log_entry(method, path):
    return method == "PUT" and "/log/" in path


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return Store(str(tmp_path) if request.param == "folder" else request.getfixturevalue("bucket"))


@pytest.mark.parametrize("fault", ["deny", "act, then deny"])
def test_whichever_call_fails_readers_see_the_old_version_or_the_new(bucket, proxy, fault):
    seen = []
    for doomed in count():
        assert doomed < 40
        store = Store(f"{bucket}/{doomed}")
        old = publish(Registry(store), "old")
        Registry(store).move("production", old, expected=None)

        calls = count()
        proxy.fault = lambda *_, calls=calls, doomed=doomed: (
            None if (n := next(calls)) < doomed else fault if n == doomed else "deny"
        )
        try:
            store.save(KEY, np.arange(3), {})
            Registry(store).move("production", publish(Registry(store), "new"), expected=old)
            break
        except StorageError:
            pass
        finally:
            proxy.heal()

        assert store.record(KEY) is None or store.load(KEY).tolist() == [0, 1, 2]
        latest, production = (Registry(store).resolve(f"lab@{a}") for a in ("latest", "production"))
        assert all(each.read("two") == each.read("one") * 2 for each in (latest, production))
        seen.append((latest.read("one"), production.read("one")))
        assert str(publish(Registry(store), "new")) == "lab/model@2"
    assert list(dict.fromkeys(seen)) == [(b"old", b"old"), (b"new", b"old"), (b"new", b"new")]


def test_of_several_who_move_one_alias_exactly_one_wins(store):
    start = Barrier(6)

    def race(number):
        registry = Registry(store)
        start.wait()
        version = publish(registry, f"model {number}")
        start.wait()
        try:
            registry.move("production", version, expected=None)
        except ConflictError:
            return version, False
        return version, True

    with ThreadPoolExecutor(6) as threads:
        versions, won = zip(*threads.map(race, range(6)), strict=True)
    assert sorted(version.number for version in versions) == [1, 2, 3, 4, 5, 6]
    assert sum(won) == 1
    assert Registry(store).resolve("lab@production").read("one") == b"model %d" % won.index(True)


def test_a_writer_whose_reply_was_lost_knows_its_own_commit(bucket, proxy):
    registry = Registry(Store(bucket))
    lost = proxy.fail("lose the reply", 1, is_log_entry)
    version, is_new = registry.publish("lab/model", "first", dict)
    assert (len(lost), version.number, is_new) == (1, 1, True)
    lost = proxy.fail("lose the reply", 1, is_log_entry)
    registry.move("production", version, expected=None)
    assert (len(lost), registry.history("lab/model").length) == (1, 2)


def test_a_store_without_conditional_writes_caches_but_publishes_nothing(
    bucket, proxy, launch, tmp_path
):
    proxy.fail("ignore conditions", 10**9)
    with pytest.raises(CannotPublishError, match="no conditional writes"):
        publish(Registry(Store(bucket)), "new")
    result = launch(table_experiment(tmp_path), bucket)
    assert "Nothing is published" in result.publication.text[0]
    assert (result.uar > 0.8, Registry(Store(bucket)).histories()) == (True, [])


@pytest.mark.parametrize("fault", ["slow down", "reset", "cut short"])
def test_a_passing_disturbance_is_ridden_out(bucket, proxy, fault):
    store, value = Store(bucket), np.arange(50_000)
    fired = proxy.fail(fault, 1)
    store.save(KEY, value, {})
    read = proxy.fail(fault, 1, lambda _, path: "/blobs/" in path)
    np.testing.assert_array_equal(store.load(KEY), value)
    opened = proxy.fail(fault, 1)
    with files.opened(store.record_url(KEY)) as file:
        assert KEY.encode() in file.read()
    assert len(fired) == len(read) == len(opened) == 1


@pytest.mark.parametrize(("fault", "most_tries"), [("slow down", 8), ("cut short", 8), ("deny", 1)])
def test_a_lasting_one_is_an_error_after_a_few_tries_and_no_miss(bucket, proxy, fault, most_tries):
    store = Store(bucket)
    store.save(KEY, np.arange(50_000), {})
    fired = proxy.fail(fault, 10**9, lambda _, path: "/blobs/" in path)
    with pytest.raises(StorageError, match=f"Cannot use {bucket}"):
        store.load(KEY)
    assert 1 <= len(fired) <= most_tries
    assert store.record(KEY)


def test_a_missing_bucket_ends_the_run_at_once(s3, tmp_path):
    start = time.monotonic()
    ran = cli("run", table_experiment(tmp_path), "--store", "s3://no-such-bucket/a", cwd=tmp_path)
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False)
    assert "s3://no-such-bucket/a" in ran.stderr
    assert "bucket does not exist" in ran.stderr
    assert time.monotonic() - start < 30


def test_a_disk_that_takes_no_more_ends_the_run_and_leaves_the_store_sound(
    study, attempt, oracle, tmp_path
):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    store = tmp_path / "store"
    arguments = command("run", study, "--store", store, "--workers", 1, "--out", tmp_path / "out")
    ran = subprocess.run(arguments, preexec_fn=limit_files, capture_output=True, text=True)
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False), ran.stderr
    assert "File too large. Check the path, its permissions and the free space" in ran.stderr
    assert not verify_store(Registry(Store(str(store))), mend=False).damaged
    assert not list(store.rglob("*.part"))
    assert attempt(store) == oracle[0]
