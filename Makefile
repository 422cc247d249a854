PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-system bench

demo: .venv/installed
	$(BIN)/pie sweep sweeps/quickstart.yaml --out out/quickstart
	@echo "To use pie yourself: . $(BIN)/activate"

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Several nodes, a browser and a full disk, where only loopback can be reached. Needs root; see .ci/run.
test-system: .venv/installed-test
	unshare --net --pid --fork --mount-proc --kill-child sh -c 'ip link set lo up && $(BIN)/pytest tests/system'

bench: .venv/installed-test
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pie_dist needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[server,test]'
	touch $@ .venv/installed
