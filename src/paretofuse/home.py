"""Where local state lives: the default store, and Prefect's database."""

import os
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import psutil
from platformdirs import user_data_path

from paretofuse.errors import ServiceError

NETWORK_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "afs", "lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs"),
    *("fuse.ceph", "fuse.glusterfs", "fuse.sshfs"),
)


def home() -> Path:
    """Return the folder for local state: PARETOFUSE_HOME, or else the user's data folder."""
    chosen = os.environ.get("PARETOFUSE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("paretofuse")


def default_store() -> str:
    """Return the store in PARETOFUSE_STORE, or else one in the home.

    That one is private, since it holds participants' data.
    """
    if chosen := os.environ.get("PARETOFUSE_STORE"):
        return chosen
    store = home() / "store"
    with suppress(OSError):  # reading needs no writable home, and a write reports its own error
        private_folder(store)
    return str(store)


def private_folder(folder: Path) -> Path:
    """Create a folder of the home that only this user can enter, or make an existing one so."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def write_private(path: Path, text: str) -> None:
    """Write a file that only this user can read, and that appears whole."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)


def local_home() -> Path:
    """Return the home, or a private temporary folder if the home is on a network disk.

    Prefect's SQLite database would get corrupted there.
    """
    place = home().resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if place.is_relative_to(m.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if not (nearest and nearest.fstype.startswith(NETWORK_FILE_SYSTEMS)):
        return home()
    name = f"paretofuse-{os.getuid()}-{sha256(bytes(place)).hexdigest()[:8]}"
    folder = Path(tempfile.gettempdir(), name)
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise ServiceError(f"{folder} is somebody else's. Set TMPDIR to a local folder of yours.")
    return folder
