# Every target sets up what it needs in .venv. Only Python 3.11+, git and make must be there.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: fix test test-stack lint format generate lock

# The main job: on the bundled example, or on REPO= and ISSUE=. FLAGS= go to `rootward fix`.
fix: $(READY)
	@$(BIN)/python tools/first_run.py

test: $(READY)
	$(BIN)/pytest -q -n auto

test-stack: $(READY)
	for script in $(wildcard tests/stack/install/*.sh); do bash "$$script" || exit; done
	$(BIN)/pytest -q -m stack

lint: $(READY)
	$(BIN)/python tools/generate.py --check
	$(BIN)/python tools/reference.py --check
	$(BIN)/buf lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

generate: $(READY)
	$(BIN)/python tools/generate.py
	$(BIN)/python tools/reference.py

lock: $(BIN)/uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		--extra cluster --group dev pyproject.toml -o requirements.lock

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed; name it with PYTHON=.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python -r requirements.lock -e .
	@touch $@
