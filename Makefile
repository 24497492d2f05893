PYTHON ?= python3
BIN := .venv/bin

.PHONY: tables test lint

tables: .venv/installed
	$(BIN)/snakemake --cores all tables

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/mypy
	$(BIN)/lint-imports

# Made once: venv would mix two versions of Python in one folder. To change the version, delete .venv.
$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[dev]"
	touch $@
