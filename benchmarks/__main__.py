"""Run the named benchmarks, or all of them, and print their tables as Markdown."""

import argparse
import os
import warnings
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, MissingCorporaError

NAMES = [
    *("wrappers", "search", "savings", "emodb", "scale", "many_clips", "commands", "components"),
    *("many_cells", "algorithms", "compact", "hybrid_cnn", "intervals"),
]


def print_table(rows):
    """A row with other columns than the last starts a new table."""
    columns = None
    for row in rows:
        if list(row) != columns:
            columns = list(row)
            print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--corpora", type=Path, default=os.environ.get("PARETOFUSE_CORPORA"))
    parser.add_argument("--only", default="", help="measure only the rows with this in their name")
    parser.add_argument("--s3", help="a bucket's URL, for many_clips to work in")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no benchmark is called {min(unknown)}. Use {', '.join(NAMES)}.")
    for name in options.names or NAMES:
        module = import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n\n{module.__doc__.splitlines()[0]}")
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            bench = Bench(Path(scratch), options.corpora, options.only, options.s3)
            try:
                with bench:
                    print_table(module.rows(bench))
            except MissingCorporaError:
                print("\nSkipped: name the folder of the real corpora with --corpora.")


if __name__ == "__main__":
    main()
