"""Write the corpus of a template study into a folder beside this file.

python examples/prepare_corpus.py anuran PATH/Frogs_MFCCs.csv
python examples/prepare_corpus.py crickets
"""

import sys
from pathlib import Path

import pandas as pd

from paretofuse.corpus.crickets import write_crickets

HERE = Path(__file__).parent
# The 22 coefficients as three features, in place of a cricket's three.
BANDS = {"low": slice(0, 8), "middle": slice(8, 15), "high": slice(15, 22)}


def write_anuran(source: str, folder: Path) -> None:
    """A recording becomes a sample, and its syllables the steps."""
    syllables = pd.read_csv(source).set_index("RecordID").rename_axis("id")
    folder.mkdir(exist_ok=True)
    species = syllables.groupby("id")["Species"].first()
    pd.DataFrame({"recording": species.index, "species": species}).to_csv(folder / "manifest.csv")
    for name, columns in BANDS.items():
        syllables.iloc[:, columns].to_csv(folder / f"{name}.csv")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["anuran", source]:
            write_anuran(source, HERE / "anuran")
        case ["crickets"]:
            write_crickets(str(HERE / "crickets"), animals=6)
        case _:
            sys.exit(__doc__)
