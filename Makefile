PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find src -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/plainfit fit examples/penguins.csv --target species

test: .venv/installed-test
	$(BIN)/pytest -q -n 2

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/cython-lint $(KERNELS)
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@ .venv/installed
