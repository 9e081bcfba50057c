PYTHON ?= python3
VENV ?= .venv
# gensim and kenlm do not build on the Python versions that wordkin supports.
PEER_PYTHON ?= python3.12
PEER_VENV := .venv-peers
# Runs in an activated environment. CI substitutes uv.
INSTALL ?= python -m pip install --quiet --no-compile
BIN := $(VENV)/bin

.PHONY: demo test test-native test-generic test-cluster test-wheel lint dev integrations peers \
	peer-fixtures

demo: $(VENV)/runtime
	$(BIN)/wordkin demo

# Each has a compile cache of its own, so that they can run side by side.
test: test-native test-cluster test-generic test-wheel

test-native: $(VENV)/dev
	$(BIN)/pytest -m 'not cluster'

# As a CPU with no SIMD extensions would compile the kernels.
test-generic: $(VENV)/dev
	NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=$(abspath $(VENV))/generic-cache $(BIN)/pytest \
		-m 'not cluster' -k 'not seeded and not long_runs and not many_replicas' \
		tests/jit tests/text tests/counts tests/ngram \
		tests/sgd/test_*.py tests/word2vec/test_contract.py

# Ray probes the network when it starts, so it gets none.
test-cluster: $(VENV)/dev
	NUMBA_CACHE_DIR=$(abspath $(VENV))/cluster-cache unshare --net --map-root-user \
		sh -c 'ip link set lo up && $(BIN)/pytest -m cluster'

# The wheel must run the demo in an environment that has only its runtime dependencies.
test-wheel: | $(BIN)/python
	$(BIN)/python -m venv --clear $(VENV)/wheel
	. $(VENV)/wheel/bin/activate && $(INSTALL) .
	cd $(VENV)/wheel && bin/wordkin demo >demo.txt && grep 'socket: ' demo.txt

lint: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

dev: $(VENV)/dev

integrations: $(VENV)/dev
	. $(BIN)/activate && $(INSTALL) --group integrations

peers: $(PEER_VENV)/installed

# Records the outputs of gensim and KenLM that the tests compare with.
peer-fixtures: $(VENV)/dev peers
	rm -rf tests/data/peers
	RECORD_WITH_PYTHON=$(abspath $(PEER_VENV))/bin/python $(BIN)/pytest \
		$$(grep -rl --include='test_*.py' '^import peer_calls' tests)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/runtime: pyproject.toml | $(BIN)/python
	. $(BIN)/activate && $(INSTALL) --editable .
	touch $@

$(VENV)/dev: pyproject.toml | $(BIN)/python
	. $(BIN)/activate && $(INSTALL) --editable '.[plot,ray]' --group dev
	touch $@ $(VENV)/runtime

# PYENV_VERSION overrides .python-version. PecanPy's declared dependencies require NumPy 1.
$(PEER_VENV)/installed: pyproject.toml
	PYENV_VERSION=3.12 $(PEER_PYTHON) -m venv --upgrade-deps $(PEER_VENV)
	$(PEER_VENV)/bin/python -m pip install --quiet --group peers
	$(PEER_VENV)/bin/python -m pip install --quiet --no-deps pecanpy
	touch $@
