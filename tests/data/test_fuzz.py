import subprocess
import sys
from pathlib import Path


def test_a_short_fuzz_with_bounds_checks():
    result = subprocess.run(
        [sys.executable, Path(__file__).parents[1] / "fuzz.py", "6"], capture_output=True, text=True
    )
    assert "no fault" in result.stdout, result.stderr
