"""The collector takes only what nothing needs, even while runs use the store."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.store import digests
from paretofuse.store.artifacts import Store
from paretofuse.store.garbage import LIFETIME, Lease, collect
from paretofuse.store.registry import Registry
from paretofuse.store.verification import verify_store
from tests.support import cli, wait_for, write
from tests.system.faults.conftest import Outcome

numbers = st.integers(0, 7)


def key_of(number):
    return digests.of_json(number)


def behind(number):
    """Artifact n is made from n // 2."""
    return {number} | (behind(number // 2) if number else set())


def grow_old(folder, seconds=60):
    for path in Path(folder).rglob("*"):
        os.utime(path, (path.stat().st_mtime - seconds,) * 2)


class StoreAgainstDictionaries(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(self.folder.name)
        self.registry, self.lease = Registry(self.store), Lease(self.store)
        self.cached, self.held, self.is_running = set(), set(), False
        self.versions, self.n_versions, self.latest, self.production = {}, 0, None, []

    def teardown(self):
        self.folder.cleanup()

    @rule(number=numbers)
    def put(self, number):
        for each in behind(number) - self.cached:
            # Several artifacts share a blob.
            self.store.save(key_of(each), np.arange(each % 3), {"needs": [key_of(each // 2)]})
            self.held |= {each} if self.is_running else set()
        self.cached |= behind(number)

    @rule(number=numbers)
    def publish(self, number):
        self.put(number)
        key = key_of(number)
        self.registry.publish("n", key, lambda: {"file": bytes([number])}, keeps=[key])
        if number not in self.versions.values():
            self.n_versions += 1
            self.versions[self.n_versions] = number
        (self.latest,) = (version for version in self.versions if self.versions[version] == number)

    @precondition(lambda self: self.versions)
    @rule(data=st.data())
    def promote(self, data):
        version, history = (
            data.draw(st.sampled_from(list(self.versions))),
            self.registry.history("n"),
        )
        self.registry.move("production", history.versions[version], history.at("production"))
        self.production += [version] * (self.production[-1:] != [version])

    @precondition(lambda self: self.production)
    @rule()
    def roll_back(self):
        *trail, now = self.production
        while trail and (trail[-1] == now or trail[-1] not in self.versions):
            trail.pop()
        try:
            self.registry.roll_back(self.registry.history("n"), "production")
            self.production = trail
        except InputError:
            assert not trail

    @rule(number=numbers)
    def start_or_extend_a_run(self, number):
        grow_old(self.store.url)
        self.lease.hold([key_of(number)])
        self.held, self.is_running = self.held | {number}, True

    @rule()
    def end_the_run(self):
        self.lease.close()
        self.held, self.is_running = set(), False

    @rule(keep=st.none() | st.integers(1, 2), delete=st.booleans())
    def collect(self, keep, delete):
        grow_old(self.store.url)
        garbage = collect(self.store, older_than=0, keep=keep, delete=delete)
        aliased = {self.latest, *self.production[-1:]} - {None}
        surplus = set(list(self.versions)[: -keep if keep else 0]) - aliased
        roots = ({self.versions[version] for version in aliased} | self.held) & self.cached
        needed = set().union(*map(behind, roots))
        assert {version.number for version in garbage.retired} == surplus
        assert len(garbage.entries["records"]) == len(self.cached - needed)
        if delete:
            self.versions = {v: number for v, number in self.versions.items() if v not in surplus}
            self.cached = needed

    @invariant()
    def store_and_dictionaries_agree(self):
        assert set(self.store.all_records()) == set(map(key_of, self.cached))
        assert all(len(self.store.load(key_of(n))) == n % 3 for n in self.cached)
        history = self.registry.history("n")
        assert {n: v.read("file")[0] for n, v in history.versions.items()} == self.versions
        for alias, expected in (
            ("latest", self.latest),
            ("production", [None, *self.production][-1]),
        ):
            assert getattr(history.at(alias), "number", None) == expected


TestStoreAgainstDictionaries = StoreAgainstDictionaries.TestCase
TestStoreAgainstDictionaries.settings = settings(max_examples=40, stateful_step_count=25)


def test_a_lease_lasts_for_as_long_as_its_job_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("paretofuse.store.garbage.RENEWALS_PER_LIFETIME", LIFETIME / 0.05)
    store = Store(str(tmp_path))
    with closing(Lease(store)) as lease:
        lease.hold([key_of(1)])
        for number in 1, 2:
            store.save(key_of(number), np.arange(number), {})
        for path in [*tmp_path.glob("leases/*-1.json"), *tmp_path.glob("records/*/*")]:
            os.utime(path, (path.stat().st_mtime - 2 * LIFETIME,) * 2)
        wait_for(lambda: len(list(tmp_path.glob("leases/*.json"))) == 2, "a renewal")
        assert collect(store, older_than=0, keep=None, delete=True).n_runs == 1
        assert set(store.all_records()) == {key_of(1), key_of(2)}
    assert not list(tmp_path.glob("leases/*"))


def test_two_runs_share_a_store_while_the_collector_runs(study, launch, oracle, bucket):
    store = Store(bucket)
    for number in range(20):
        store.save(key_of(number), np.arange(number), {})
    # Both runs find some of this one's stages cached, and its version is soon retired.
    launch(study, bucket, overrides={"recipe": "baseline", "learners.logistic.c": 1})

    deleted = 0
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(launch, study, bucket) for _ in range(2)]
        while not all(run.done() for run in runs):
            deleted += len(collect(store, older_than=0, keep=1, delete=True).entries["records"])
    assert deleted >= 20
    for run in runs:
        outcome = Outcome.of(bucket, run.result().out)
        assert outcome.predictions == oracle[0].predictions
        assert outcome.digests.items() >= oracle[0].digests.items()
        assert run.result().summary["published"]["study/model"] == 2
    assert not verify_store(Registry(store), mend=False).damaged
    assert load_model("study@2", store=bucket).classes == [*"abcd"]


def test_gc_is_a_dry_run_by_default_and_touches_only_our_files(tmp_path):
    Store(str(tmp_path)).save(key_of(1), np.arange(3), {})
    theirs = [write(tmp_path / name, "mine") for name in ("records/2024/a.json", "blobs/cat.png")]
    assert "0 cache entries" in cli("artifacts", "gc", "--store", tmp_path, "--delete").stdout
    grow_old(tmp_path, 8 * 86_400)
    assert "would delete" in cli("artifacts", "gc", "--store", tmp_path).stdout
    assert Store(str(tmp_path)).record(key_of(1))
    assert "1 cache entries" in cli("artifacts", "gc", "--store", tmp_path, "--delete").stdout
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(theirs)
