"""The example plug-in's own tests pass, with the package as good as installed."""

import tomllib

import pytest

from examples.plugin.tests.test_contracts import TestCentroids, TestSpectrum
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.learners.catalog import LEARNERS
from tests.manual import ROOT
from tests.support import write

__all__ = ["TestCentroids", "TestSpectrum"]


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    plugin, lines = ROOT / "examples/plugin", []
    groups = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]["entry-points"]
    for group, entries in groups.items():
        lines += [f"[{group}]", *map(" = ".join, entries.items())]
    write(tmp_path / "example_plugin-1.dist-info/entry_points.txt", "\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(plugin)
    for catalog in EXTRACTORS, LEARNERS:  # they remember what they have loaded
        monkeypatch.setattr(catalog, "_known", dict(catalog._known))
