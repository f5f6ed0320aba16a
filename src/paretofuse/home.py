"""Where local state lives: the default store, and Prefect's database."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    chosen = os.environ.get("PARETOFUSE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("paretofuse")
