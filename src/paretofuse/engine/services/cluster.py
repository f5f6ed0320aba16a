"""A Dask cluster on this machine, and the certificate that guards each cluster that we start.

Whoever can connect to a scheduler can run code, so ours admit only their own certificate.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask.config
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import LocalCluster, Security

from paretofuse.engine.services.child import child, last_lines
from paretofuse.errors import ServiceError
from paretofuse.home import write_private
from paretofuse.numerics import ONE_THREAD

# Dask always opens HTTP ports, which TLS does not cover. With no routes they serve nothing.
NO_SCHEDULER_PAGES: dict[str, list[str]] = {"distributed.scheduler.http.routes": []}
NO_WORKER_PAGES = {"DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]"}


def create_security(folder: Path) -> Security:
    """Make a key and a certificate for one cluster, as private files that its workers can read.

    Every side of a connection must show this certificate. `Security.temporary` would make an RSA
    key, which takes up to a second, and a certificate that a node with a slow clock refuses.
    """
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "paretofuse")])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=365),
    ).sign(key, hashes.SHA256())
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    certificate_file, key_file = folder / "certificate.pem", folder / "key.pem"
    write_private(certificate_file, certificate.public_bytes(pem).decode())
    write_private(key_file, key.private_bytes(pem, pkcs8, serialization.NoEncryption()).decode())
    paths = {"tls_ca_file": str(certificate_file)}
    for role in "scheduler", "worker", "client":
        paths |= {f"tls_{role}_cert": str(certificate_file), f"tls_{role}_key": str(key_file)}
    return Security(require_encryption=True, **paths)


class Cluster(NamedTuple):
    """How to reach a local cluster."""

    address: str
    security: Security  # a client needs it to connect
    check: Callable[[], None]  # raises if no worker is left to wait for


@contextmanager
def local_cluster(n_workers: int) -> Iterator[Cluster]:
    """Start a cluster on loopback, and yield at once, so that other work overlaps the start.

    The workers are programs of their own, because LocalCluster's would run the user's script again
    unless it had a `__main__` guard.
    """
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="paretofuse-"))
        stack.enter_context(dask.config.set({"temporary-directory": folder}))
        security = create_security(Path(folder))
        with dask.config.set(NO_SCHEDULER_PAGES):
            cluster = LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=False,
                protocol="tls://",
                security=security,
            )
        stack.enter_context(cluster)
        tls = security.get_tls_config_for_role("worker")
        arguments = [
            *("distributed.cli.dask_worker", cluster.scheduler_address),
            *("--nworkers", str(n_workers), "--nthreads", "1"),
            *("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *("--local-directory", folder, "--memory-limit", "0"),
            *("--tls-ca-file", tls["ca_file"], "--tls-cert", tls["cert"], "--tls-key", tls["key"]),
        ]
        environment = {
            **ONE_THREAD,
            **NO_WORKER_PAGES,
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "DASK_TEMPORARY_DIRECTORY": folder,
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
        }
        log = Path(folder, "log")
        workers = stack.enter_context(child(arguments, environment, log, patience=0))

        def check() -> None:
            if workers.poll() is not None:
                raise ServiceError(f"The local Dask workers have ended:\n{last_lines(log)}")

        yield Cluster(cluster.scheduler_address, security, check)
