"""Access control for the Dask clusters that we start: whoever can connect to one can run code."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

from paretofuse.home import write_private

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
