PYTHON ?= python3
DEPTH ?= 20
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# Without cached bytecode, every start of the command compiles it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test test-deep trial-fleet lint snapshots picture docs

run: .venv/installed
	@$(BIN)/beacon-tui $(ARGS)

demo: .venv/installed
	@$(BIN)/beacon-tui demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-deep: .venv/installed-dev
	TEST_DEPTH=$(DEPTH) $(BIN)/pytest -m property $(ARGS)

trial-fleet: .venv/installed-dev
	$(BIN)/python -m trials.fleet

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

snapshots: .venv/installed-dev
	$(BIN)/pytest tests/ui/test_snapshots.py --snapshot-update

picture: .venv/installed-dev
	$(BIN)/python -m tests.ui.animation docs/workstation.svg

docs: .venv/installed-dev
	$(BIN)/python -m beacon_tui.ui.reference docs/keys.md
	$(BIN)/python -m beacon_tui.cli.reference docs/reference.md
	PROMISE_NEW_NAMES=1 $(BIN)/pytest -q tests/contract/test_names.py
	RECORD_GREETING=1 $(BIN)/pytest -q tests/mcp/test_greeting.py -k recording

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "beacon-tui needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --no-compile -e '.[dev]'
	@touch $@ .venv/installed
