PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint format bench

run: .venv/.has-product
	$(BIN)/hookline demo $(ARGS)

# Four workers even on two cores, since many tests wait. By default the files with the fewest
# tests would come last, and those are the longest.
test: .venv/.has-test
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.has-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks.throughput $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hookline needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.has-product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
