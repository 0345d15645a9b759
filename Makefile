PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/installed
export PATH := $(BIN):$(PATH)

.PHONY: study test lint api benchmarks overlays publish wheel-check slurm-check

study: $(INSTALLED)
	snakemake $(ARGS)

test: $(INSTALLED)
	pytest -n auto

lint: $(INSTALLED)
	ruff check .
	ruff format --check .
	mypy

api: $(INSTALLED)
	python docs/write_api.py

benchmarks: $(INSTALLED)
	pip install --quiet --constraint requirements.txt --requirement benchmarks/requirements.txt
	python benchmarks/peers.py
	python benchmarks/aggregation.py
	python benchmarks/machines.py --every 10
	python benchmarks/workflow.py
	python benchmarks/command_line.py $(if $(BESIDE),--beside $(BESIDE))

overlays: $(INSTALLED)
	for overlay in overlays/*.yaml; do snakemake --configfile $$overlay || exit; done

# Make all that the manual shows of the study, and copy it there. The graph needs Graphviz.
publish: $(INSTALLED)
	snakemake all results/comparison.csv
	snakemake --configfile overlays/beyond_the_paper.yaml
	scripts/publish

wheel-check: $(INSTALLED)
	scripts/check-wheel

slurm-check: $(INSTALLED)
	scripts/check-slurm

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@
