PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/installed
export PATH := $(BIN):$(PATH)

.PHONY: study test lint

study: $(INSTALLED)
	snakemake $(ARGS)

test: $(INSTALLED)
	pytest -n auto

lint: $(INSTALLED)
	ruff check .
	ruff format --check .
	mypy

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

.PHONY: wheel-check slurm-check

wheel-check: $(INSTALLED)
	scripts/check-wheel

slurm-check: $(INSTALLED)
	scripts/check-slurm
