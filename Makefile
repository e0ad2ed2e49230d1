# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# uv is minutes quicker, but does not read pip's configuration, so pip remains the fallback.
QUICK_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
# Installing compiles the kernels, so it is done again when they change.
INSTALLED := pyproject.toml constraints.txt hatch_build.py $(wildcard src/sparring/kernels/*.h src/sparring/kernels/*.cc)
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist worksteal

# Tests start the command hundreds of times, so what they import should be compiled once, and nothing else.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint format docs benchmarks

demo: $(VENV)/.base
	$(BIN)/sparring train connect_four --budget 7min

test: $(VENV)/.dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev
	$(PYTEST) -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

docs: $(VENV)/.dev
	$(BIN)/python docs/settings.py
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --doctree-dir build/doctrees docs build/site
	@echo "Open build/site/index.html"

benchmarks: $(VENV)/.dev
	$(BIN)/python benchmarks/all.py $(TOPICS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: $(INSTALLED) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(INSTALLED) | $(BIN)/python
	$(INSTALL) uv
	$(QUICK_INSTALL) --reinstall-package sparring --editable ".[dev]" || $(INSTALL) --editable ".[dev]"
	touch $@ $(VENV)/.base
