PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard src/repset/neighbors/*.py src/repset/space/points.py src/repset/runtime/*.py)

.PHONY: demo test lint

demo: $(VENV)/with-repset
	$(BIN)/repset prepare examples/abalone.csv --target age --out build/demo --force

test: $(VENV)/with-test $(VENV)/kernels
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-repset: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

# Numba does not notice that a cached kernel calls one in another file that has changed.
$(VENV)/kernels: $(KERNELS) | $(BIN)/python
	find src -name '*.nb[ic]' -delete
	touch $@
