"""What the workflow's rules run: a file for each stage, and the plan that turns a config into their jobs."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]  # a conda environment imports it through a link
# A wheel carries the workflow inside the package; a checkout has it at the top.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(WORKFLOW / "Snakefile")
