import ast

import pytest

from tests.support import ROOT

LAYERS = ["games", "files", "learners", "scoring", "analysis", "report", "cluster", "sweep", "cli"]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up_and_only_the_engine_uses_ray_or_mlflow(layer):
    forbidden = [f"pie_dist.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]]
    forbidden += [] if layer in ("cluster", "sweep") else ["ray", "mlflow"]
    imported = {
        f"{getattr(node, 'module', '')}.{alias.name}.".lstrip(".")
        for path in (ROOT / "pie_dist" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    assert imported
    assert not {name for name in imported for each in forbidden if name.startswith(f"{each}.")}
