PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find src -name '*.pyx' -o -name '*.pxd')
# A file's tests share fitted models, a browser or a cluster, so they stay in one process.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

.PHONY: demo test test-bounds lint dist test-dist

demo: .venv/installed
	$(BIN)/plainfit fit examples/penguins.csv --target species

test: .venv/installed-test
	$(PYTEST)

# The checked kernels are built in a copy, so that those in src/ stay the fast ones.
test-bounds: .venv/installed-test
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && \
	cp -R pyproject.toml setup.py README.md LICENSE src "$$copy" && \
	PLAINFIT_BOUNDS_CHECKS=1 $(BIN)/pip install --quiet --no-deps --target "$$copy/site" "$$copy" && \
	PYTHONPATH="$$copy/site" $(PYTEST) tests/models tests/learn

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/cython-lint $(KERNELS)
	$(BIN)/lint-imports

# The wheel is built from the sdist, so a file missing from either shows in the wheel.
dist: .venv/installed-lint
	rm -rf dist
	$(BIN)/python -m build --quiet

test-dist: dist
	PYTHON=$(PYTHON) .ci/try-install "$(CURDIR)"/dist/*.whl

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# Asked for by name, the installed package gains an extra's dependencies and is not built again.
.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet 'plainfit[$*]'
	touch $@
