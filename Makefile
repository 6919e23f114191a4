PYTHON ?= python3
# The newest that every library in the tests has a wheel for.
NEWEST ?= 3.14
BIN := .venv/bin
KERNELS := $(shell find src -name '*.pyx' -o -name '*.pxd')
# A file's tests share fitted models, a browser or a cluster, so they stay in one process.
TESTS ?= -n 2 --dist loadfile
PYTEST := $(BIN)/pytest -q $(TESTS)
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test test-quick test-chromium test-pmml test-dask test-sklearn test-bounds test-mysql test-spark test-firefox test-workbook test-lowest test-newest lint dist test-dist

demo: .venv/installed
	$(BIN)/plainfit fit examples/penguins.csv --target species

test: .venv/installed-test
	$(PYTEST) -m "not (browser or pmml or dask or sklearn)"

test-quick: .venv/installed-test
	$(PYTEST) -m "not slow"

test-chromium: .venv/installed-test
	$(PYTEST) -m browser

test-pmml test-dask test-sklearn: .venv/installed-test
	$(PYTEST) -m $(@:test-%=%)

# The checked kernels are built in a copy, so that those in src/ stay the fast ones.
test-bounds: .venv/installed-test
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && \
	cp -R pyproject.toml setup.py README.md LICENSE src "$$copy" && \
	PLAINFIT_BOUNDS_CHECKS=1 $(BIN)/pip install --quiet --no-deps --target "$$copy/site" "$$copy" && \
	PYTHONPATH="$$copy/site" $(PYTEST) tests/models tests/learn

test-mysql: .venv/installed-test .venv/mysql
	PATH="$(CURDIR)/.venv/mysql/bin:$$PATH" .ci/with-mysql $(PYTEST) tests/export -k mysql

test-spark: .venv/installed-spark
	PLAINFIT_TEST_SPARK=1 $(BIN)/pytest -q tests/export -k spark

test-firefox: .venv/installed-test .venv/firefox
	PATH="$(CURDIR)/.venv/firefox/bin:$$PATH" PLAINFIT_BROWSER=firefox \
	    $(PYTEST) -m browser

test-workbook: .venv/installed-test
	PLAINFIT_TEST_WORKBOOK=1 $(BIN)/pytest -q tests/export/test_workbook.py

# Each `name>=version` in pyproject.toml, as exactly that version.
test-lowest: | $(BIN)/python
	sed -n '/^dependencies/,/^test =/p' pyproject.toml | grep -oE '"[^"]+>=[0-9.]+' | \
	    sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv/lowest.txt
	.ci/test-apart $(PYTHON) .venv/lowest.txt $(TESTS)

test-newest: .venv/python-$(NEWEST)
	.ci/test-apart $</bin/python /dev/null $(TESTS)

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

# Debian has no MySQL, geckodriver or newest Python.
.venv/firefox: PACKAGE := firefox geckodriver
.venv/mysql: PACKAGE := mysql-server
.venv/python-$(NEWEST): PACKAGE := python=$(NEWEST)
.venv/firefox .venv/mysql .venv/python-$(NEWEST):
	micromamba create --quiet --yes --override-channels --channel conda-forge \
	    --prefix "$(CURDIR)/$@" $(PACKAGE) || { rm -rf $@; exit 1; }
