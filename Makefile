# Needs python3 (3.11 or later), make and Node (20 or later). Each target installs the rest.

PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements-dev.txt
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints $(LOCK)

.PHONY: demo test bench lint format build bundle browser lock

# Containers run as root, where Jupyter would refuse to start.
demo: .venv/.demo bundle
	$(BIN)/jupyter lab notebooks/quickstart.ipynb --allow-root $(LAB_FLAGS)

test: lint bundle browser
	cd js && npm test
	$(BIN)/pytest

# BENCH_FLAGS=--help lists the options.
bench: .venv/.bench .venv-peers/.installed bundle browser
	PYTHONPATH=tests $(BIN)/python -m benchmarks --peers .venv-peers/bin/python $(BENCH_FLAGS)

lint: .venv/.dev js/node_modules/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python js/scripts/generate_wire.py --check
	cd js && npm run lint && npm run typecheck

format: .venv/.dev js/node_modules/.installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	cd js && npx biome check --write .

# Writes an sdist and a wheel to dist/.
build: $(BIN)/uv js/node_modules/.installed
	$(BIN)/uv build

bundle: js/node_modules/.installed
	cd js && npm run build

browser: .venv/.dev
	sh tests/browser/install_chromium.sh $(BIN)/playwright

# Pins new dependencies and keeps the other pins. LOCK_FLAGS=--upgrade renews them all.
lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --group dev --group bench --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file $(LOCK) $(LOCK_FLAGS)

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) uv

.venv/.demo .venv/.dev .venv/.bench: .venv/.%: pyproject.toml $(LOCK) | $(BIN)/uv js/node_modules/.installed
	$(INSTALL) --editable . --group $*
	touch $@

# The other viewers live apart, because they pin their own versions of our dependencies.
.venv-peers/.installed: tests/benchmarks/peers.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-peers --requirements $<
	touch $@

js/node_modules/.installed: js/package.json js/package-lock.json
	cd js && npm $(if $(wildcard js/node_modules),install,ci) --no-audit --no-fund
	touch $@
