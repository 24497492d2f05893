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

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
