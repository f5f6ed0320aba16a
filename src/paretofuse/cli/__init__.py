"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys

from paretofuse.cli.commands import app
from paretofuse.errors import ParetofuseError, refuse_credentials


def main() -> None:
    """Run the command line, and print an error that the user can act on without a traceback."""
    # Full garbage collections would spend half a second on the libraries, at import and at exit.
    gc.set_threshold(700, 10, 100)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as for Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a label's letters
    try:
        refuse_credentials(sys.argv[1:])  # a usage error would repeat them
        app()
    except ParetofuseError as error:
        sys.exit(f"Error: {error}")
