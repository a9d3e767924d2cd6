# Not 3.15: ai-edge-litert, which runs the video segmenter, has no build for it.
PYTHON_VERSION := $(shell cat "$(dir $(MAKEFILE_LIST)).python-version")
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
OUT ?= results
ARGS ?=
# Without DATA, commands run on synthetic walkers.
DATA ?= data/synthetic
# zsh and sh leave the ~ of DATA=~/casia as it is.
override DATA := $(patsubst ~/%,$(HOME)/%,$(DATA))
override OUT := $(patsubst ~/%,$(HOME)/%,$(OUT))
NEEDS := $(VENV)/.installed $(if $(findstring data/synthetic?,$(DATA)?),data/synthetic)
BIN := $(VENV)/bin
# Libraries are installed uncompiled, so their bytecode must be kept on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run evaluate preprocess features select reproduce bench model test oldest lint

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

model: $(VENV)/.dev ## Make the built-in model again, from simulated people
	$(BIN)/python -m gaitid.models.simulated

test: $(VENV)/.dev ## Set everything up and run the tests; ARGS=--slow adds the long ones
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

oldest: ## Run every command once, on the lowest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear build/oldest
	build/oldest/bin/python .ci/lowest_versions.py > build/oldest/versions.txt
	build/oldest/bin/python -m pip install --quiet --no-compile -r build/oldest/versions.txt . pytest hypothesis
	build/oldest/bin/pytest --slow tests/cli/test_every_command.py

lint: $(VENV)/.dev ## Check style, types and the order of the stages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A failed run can leave an environment without pip, or on another Python. That one is replaced.
USABLE := -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))'
define environment
@$(BIN)/python $(USABLE) 2>/dev/null && $(BIN)/python -c 'import pip' 2>/dev/null || { \
  $(PYTHON) $(USABLE) || { echo "gaitid needs Python $(PYTHON_VERSION); install it, or try: make PYTHON=/path/to/it"; exit 2; }; \
  $(PYTHON) -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV); }
endef

$(VENV)/.installed: pyproject.toml
	$(environment)
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/.dev: pyproject.toml
	$(environment)
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@ $(VENV)/.installed

data/synthetic: | $(VENV)/.installed
	$(BIN)/gaitid synth $@ --subjects 10
