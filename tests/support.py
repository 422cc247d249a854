"""What several test modules need."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the public data sets are not beside the checkout"
)


def pie(*arguments, status=0, **options):
    """Run the real command, and check its exit status."""
    command = [sys.executable, "-m", "pie_dist", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done
