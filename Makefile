PYTHON ?= python3
VENV ?= .venv
OUT ?= results
ARGS ?=
# Without DATA, commands run on synthetic walkers.
DATA ?= data/synthetic
NEEDS := $(VENV)/.installed $(if $(findstring data/synthetic?,$(DATA)?),data/synthetic)
BIN := $(VENV)/bin

.PHONY: help run evaluate preprocess features select reproduce bench test lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## /{printf "  make %-11s %s\n", $$1, $$2}' Makefile
	@echo "Variables: DATA=folder OUT=folder ARGS='more gaitid options'"

run: evaluate ## Set everything up and evaluate DATA

evaluate: $(NEEDS) ## Accuracy per clothing set and per view
	$(BIN)/gaitid evaluate "$(DATA)" --out "$(OUT)/evaluate" $(ARGS)

preprocess: $(NEEDS) ## Write cleaned, aligned walks
	$(BIN)/gaitid preprocess "$(DATA)" --out "$(OUT)/cleaned" $(ARGS)

features: $(NEEDS) ## Write named features, a row per walk
	$(BIN)/gaitid extract "$(DATA)" --out "$(OUT)/features.npz" $(ARGS)

select: $(NEEDS) ## Rank features, and plot recognition against their number
	$(BIN)/gaitid select "$(DATA)" --out "$(OUT)/select" $(ARGS)

reproduce: $(NEEDS) ## Run both papers' experiments
	$(BIN)/gaitid reproduce "$(DATA)" --out "$(OUT)/reproduce" $(ARGS)

bench: $(NEEDS) ## Time each stage against the cost of decoding DATA
	$(BIN)/python benchmarks/speed.py "$(DATA)" $(ARGS)

test: $(VENV)/.dev ## Set everything up and run the tests
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(VENV)/.dev ## Check style, types and the order of the stages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@ $(VENV)/.installed

data/synthetic: | $(VENV)/.installed
	$(BIN)/gaitid synth $@ --subjects 10
