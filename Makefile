PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist worksteal

.PHONY: demo lint test test-fast install

demo: .venv/has-examples
	$(BIN)/seqkit compare longlag --config models/demo.toml --out runs/demo --overwrite

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST)

test-fast: lint
	$(PYTEST) -m "not slow"

install: .venv/has-examples

# Installs the package with one extra, and again whenever its requirements change.
.venv/has-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
