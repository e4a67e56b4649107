PYTHON ?= python3
BIN := .venv/bin

.PHONY: compare test test-long test-rivals lint benchmark install

compare: install
	$(BIN)/adbench compare loglik --backends all

test: install
	$(BIN)/pytest -n 2 --dist loadscope -m "not long and not rivals"

test-long: install
	$(BIN)/pytest -n 2 --dist loadscope -m "long and not rivals"

test-rivals: install
	$(BIN)/pytest -m rivals

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: install
	$(BIN)/python -m benchmarks

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
