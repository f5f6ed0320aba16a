"""The manual's pages, and the blocks of code in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PATHS = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}
PAGES = {name: path.read_text(encoding="utf-8") for name, path in PATHS.items()}


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page):
    """The arguments of each `paretofuse` command in its shell blocks."""
    lines = "".join(blocks("sh", page)).replace("\\\n", "").splitlines()
    ours = (re.match(r"(?:\./run |\w+=\S+ )?paretofuse (.*)", line) for line in lines)
    return [shlex.split(found[1], comments=True) for found in ours if found]
