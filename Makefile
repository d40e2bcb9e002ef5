# Needs python3 (3.11 or later), make and Node (20 or later). Each target installs the rest.

PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements-dev.txt
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints $(LOCK)

# Without cached bytecode, every kernel that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test sweep sweep-names sweep-pretrained sweep-transformers test-colab test-colab-frameworks test-firefox bench pictures lint format build bundle browser lock

# Containers run as root, where Jupyter would refuse to start.
demo: .venv/.demo bundle
	$(BIN)/jupyter lab notebooks/quickstart.ipynb --allow-root $(LAB_FLAGS)

test: lint .venv/.torch bundle browser test-colab
	cd js && npm test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that check comparison, drift and blame against ONNX Runtime, on SWEEP times as many seeds.
SWEEP ?= 10
sweep: .venv/.dev bundle
	GRAPHVIEW_SWEEP=$(SWEEP) $(BIN)/pytest --numprocesses 2 tests/analysis/test_compare_truth.py \
		tests/runtime/test_drift_truth.py tests/runtime/test_blame_truth.py

# Checks that well-known architectures are named as torch.export names them.
sweep-names: .venv-live/.installed
	PYTHONPATH=tests:src .venv-live/bin/python -m sweeps.export_names $(MODELS)

# Colab runs Python 3.13. Without one, the project's own Python stands in.
COLAB_PYTHON ?= $(shell PYENV_VERSION=3.13 python3.13 -c 'import sys; print(sys.executable)' \
	2>/dev/null || echo $(BIN)/python)
COLAB_TESTS := tests/test_widget.py tests/view/test_requests.py tests/view/test_sync.py \
	tests/hosts/test_headless.py tests/readers/onnx/test_graphs.py tests/readers/onnx/test_tensors.py \
	tests/readers/hlo/test_files.py

# Made afresh each time, because the installation is part of the test.
test-colab: $(BIN)/uv bundle
	$(BIN)/uv venv --quiet --clear --seed --python $(COLAB_PYTHON) .venv-colab
	$(BIN)/uv pip install --quiet --python .venv-colab --requirements tests/hosts/colab-pins.txt hypothesis
	SKIP_JUPYTER_BUILDER=1 $(BIN)/uv build --quiet --wheel --out-dir .venv-colab/dist
	.venv-colab/bin/python tests/hosts/install_as_in_colab.py .venv-colab/dist
	.venv-colab/bin/pytest $(COLAB_TESTS)

FRAMEWORK_TESTS := tests/runtime/words tests/runtime/training tests/scene/test_exhibits.py \
	tests/readers/pytorch/live tests/readers/huggingface

# Adds Colab's own PyTorch, transformers, Keras and TensorFlow, which are several gigabytes.
test-colab-frameworks: $(BIN)/uv bundle
	$(BIN)/uv venv --quiet --clear --python $(COLAB_PYTHON) .venv-colab-frameworks
	$(BIN)/uv pip install --quiet --python .venv-colab-frameworks --requirements tests/hosts/colab-pins.txt \
		--requirements tests/hosts/colab-frameworks.txt hypothesis pytest-xdist tflite --editable ".[run]"
	.venv-colab-frameworks/bin/pytest --numprocesses 2 $(FRAMEWORK_TESTS)

# Runs the browser's journeys in the Firefox on the PATH. A later Playwright sends it a command that it lacks.
FIREFOX_TESTS ?= tests/browser
test-firefox: .venv/.torch bundle
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target .venv-firefox playwright==1.60.0
	GRAPHVIEW_BROWSER=firefox PYTHONPATH=.venv-firefox $(BIN)/pytest --numprocesses 2 --dist loadfile $(FIREFOX_TESTS)

# BENCH_FLAGS=--help lists the options. PEERS= leaves the other viewers out, and
# BENCH_SRC=../other/src measures another checkout, whose front end must be built.
PEERS ?= .venv-peers/bin/python
LIVE_PEERS ?= $(if $(PEERS),.venv-live/bin/python)
BENCH_SRC ?= src
bench: .venv/.bench .venv/.torch $(if $(PEERS),.venv-peers/.installed) bundle browser \
		$(if $(filter .venv-live/%,$(LIVE_PEERS)),.venv-live/.installed)
	PYTHONPATH=tests:$(abspath $(BENCH_SRC)) $(BIN)/python -m benchmarks \
		$(if $(PEERS),--peers $(PEERS)) $(if $(LIVE_PEERS),--live-peers $(LIVE_PEERS)) $(BENCH_FLAGS)

# Draws every type of model in transformers from its configuration. TYPES="llama t5" takes only those.
sweep-transformers: .venv/.torch
	$(BIN)/python tests/benchmarks/transformers_sweep.py $(TYPES)

# Compares attention and predictions with transformers' own, on published models. It downloads 1.3 GB.
sweep-pretrained: .venv/.torch
	PYTHONPATH=tests $(BIN)/python -m sweeps.pretrained $(MODELS)

pictures: .venv/.torch bundle browser
	$(BIN)/python docs/pictures.py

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
	$(BIN)/uv pip compile pyproject.toml --extra all --group dev --group bench --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file $(LOCK) $(LOCK_FLAGS)

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) uv

.venv/.demo .venv/.dev .venv/.bench: .venv/.%: pyproject.toml $(LOCK) | $(BIN)/uv js/node_modules/.installed
	$(INSTALL) --editable '.[all]' --group $*
	touch $@

# Plain pip and no lock, because uv would fetch the GPU build's gigabytes.
.venv/.torch: | .venv/.dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile torch==2.13.0
	touch $@

# The other viewers live apart, because they pin their own versions of our dependencies.
.venv-peers/.installed: tests/benchmarks/peers.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-peers --requirements $<
	touch $@

# The viewers of live modules, and the libraries of models. It takes about 6 GB.
.venv-live/.installed: tests/benchmarks/live_peers.txt pyproject.toml | js/node_modules/.installed
	$(PYTHON) -m venv .venv-live
	.venv-live/bin/pip install --quiet --disable-pip-version-check --requirement $< --editable .
	touch $@

js/node_modules/.installed: js/package.json js/package-lock.json
	cd js && npm $(if $(wildcard js/node_modules),install,ci) --no-audit --no-fund
	touch $@
