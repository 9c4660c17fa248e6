#!/usr/bin/env bash
# Build the wheel and use it as a stranger would, outside the checkout. Its dependencies come from .venv.
set -euo pipefail
checkout="$(pwd)"
python="$checkout/.venv/bin/python"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" .
"$python" -m pip install --quiet --no-deps --target "$scratch/site" "$scratch"/kernsift-*.whl
mkdir "$scratch/work"
cd "$scratch/work"
export PYTHONPATH="$scratch/site" KERNSIFT_CACHE="$scratch/cache"
kernsift="$scratch/site/bin/kernsift"

"$python" -c "import kernsift; assert kernsift.__file__.startswith('$scratch'), kernsift.__file__"
"$kernsift" init
"$kernsift" run kernsift.yaml -- --dry-run --quiet
"$kernsift" devices
"$kernsift" run -- --quiet rules progress
test -s results/report.html
"$kernsift" predict results/breast_cancer/model.npz results/.work/features/breast_cancer-*/train.csv > predictions.txt
grep --quiet malignant predictions.txt
# A spreadsheet export, a libsvm file, FASTA, two matrices and an own function.
"$python" -m pytest --quiet -p no:cacheprovider "$checkout/tests/commands/test_commands.py"
echo "The wheel works."
