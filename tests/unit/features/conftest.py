"""Tiny models with random weights, saved as the real ones are, so that no test needs the hub."""

from functools import cache

import pytest

from tests.unit.features.models import save_mesh, save_transformer


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The path of a model of some type. Copy it before changing it."""
    root = tmp_path_factory.mktemp("models")

    @cache
    def saved(kind):
        if kind == "mesh":
            return str(save_mesh(root / "mesh.onnx"))
        return str(save_transformer(root / kind, kind))

    return saved
