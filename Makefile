PYTHON ?= python3
BIN := .venv/bin
HAS_NODE := $(shell command -v npm)
BUNDLE := gateway/hookline_gateway/static/index.html
NPM := npm --prefix console --loglevel error

.PHONY: run test lint format reference bench console

# Without Node, all but the console works.
run: .venv/.has-product $(if $(HAS_NODE),console)
	$(BIN)/hookline demo $(ARGS)

# Four workers even on two cores, since many tests wait. By default the files with the fewest
# tests would come last, and those are the longest.
test: .venv/.has-test $(if $(HAS_NODE),console)
	$(if $(HAS_NODE),$(NPM) test)
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.has-lint console/node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run types < schemas/openapi.json
	$(NPM) run lint

format: .venv/.has-lint console/node_modules/.package-lock.json
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(NPM) run format

reference: .venv/.has-product
	$(BIN)/python -m docs.reference.generate

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks.throughput $(ARGS)
	$(BIN)/python -m benchmarks.intake

console: $(BUNDLE)

$(BUNDLE): console/node_modules/.package-lock.json $(shell find console/src -type f ! -name '*.d.ts') \
		console/index.html console/vite.config.ts
	$(NPM) run build

console/node_modules/.package-lock.json: console/package-lock.json
	$(NPM) ci --ignore-scripts --no-audit

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hookline needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.has-product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_FLAGS) --editable '.[$*]'
	@touch $@
