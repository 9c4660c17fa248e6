PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: run test lint wheel paper

run: $(READY)
	$(BIN)/snakemake --cores all

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check src tests benchmarks docs
	$(BIN)/ruff format --check src tests benchmarks docs
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

wheel: $(READY)
	bash tests/check_wheel.sh

paper: $(READY)
	$(BIN)/snakemake publish --cores all --configfile workflow/configs/paper.yaml

$(READY): envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
