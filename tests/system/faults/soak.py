"""Kill the driver, a worker or the scheduler at seeded random moments, and compare the outcomes.

    ./run python -m tests.system.faults.soak [--rounds 20] [--seed 0] [--store s3://bucket/soak]

Each round starts from an empty store. After the kill it does what an operator or a supervisor
would: starts again whatever died, and repeats the command if that had ended.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from paretofuse.engine.services.local_server import NO_TELEMETRY, user_interface
from paretofuse.testing.synthetic import write_corpus
from tests.support import CLIP_EXPERIMENT, command, settings, wait_for, write
from tests.system.faults.cluster import Cluster
from tests.system.faults.conftest import Outcome

VICTIMS = "driver", "worker", "scheduler"


class Soak:
    def __init__(self, folder, stores, cluster):
        self.folder, self.stores, self.cluster = folder, stores, cluster
        write_corpus(str(folder / "corpus"), speakers=4, takes=3)
        self.experiment = write(folder / "experiment.toml", CLIP_EXPERIMENT)

    def round(self, victim=None, moment=None, rng=None):
        """The outcome, the seconds and the commands that it took; None if it ended too soon."""
        name, start = uuid.uuid4().hex, time.monotonic()
        store, out = f"{self.stores}/{name}", self.folder / name
        options = ["--store", store, "--out", out, "--scheduler", self.cluster.address]
        arguments = command("run", self.experiment, *options, *settings("search.generations=30"))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(arguments, **quiet) as run:
            with suppress(subprocess.TimeoutExpired):
                run.wait(moment)
            if victim and run.poll() is not None:
                return None
            if victim:
                self.kill(victim, run, rng)
        if run.returncode:
            subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        return Outcome.of(store, out), time.monotonic() - start, 1 + bool(run.returncode)

    def kill(self, victim, driver, rng):
        if victim == "driver":
            driver.kill()
        elif victim == "worker":
            rng.choice(wait_for(self.cluster.workers, "a worker")).kill()
        else:
            self.cluster.lose_scheduler()
            self.cluster.start(n_workers=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", help="Where to make the stores; a temporary folder by default.")
    options = parser.parse_args()
    rng, failures = random.Random(options.seed), 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(NO_TELEMETRY, AWS_EC2_METADATA_DISABLED="true", PARETOFUSE_HOME=scratch)
        with user_interface(port=0), Cluster(Path(scratch, "cluster")) as cluster:
            soak = Soak(Path(scratch), options.store or scratch, cluster.start(n_workers=2))
            expected, seconds, _ = soak.round()
            print(f"Undisturbed: {len(expected.digests)} stages in {seconds:.0f} s", flush=True)
            for number in range(options.rounds):
                victim, done = VICTIMS[number % len(VICTIMS)], None
                while not done:
                    moment = rng.uniform(0.1, 1) * seconds
                    done = soak.round(victim, moment, rng)
                    seconds = seconds if done else moment
                failures += done[0] != expected
                print(
                    f"{number + 1:2}. Killed the {victim} at {moment:.1f} s: {done[2]} command(s), "
                    f"{done[1]:.0f} s, {'identical' if done[0] == expected else 'DIFFERENT'}",
                    flush=True,
                )
    return failures


if __name__ == "__main__":
    sys.exit(main())
