PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/riesz demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

# The tests again, on the oldest version of each dependency that pyproject.toml allows.
OLDEST := .venv-oldest
.PHONY: test-oldest
test-oldest: $(OLDEST)/.ready
	$(OLDEST)/bin/pytest -q -n auto --dist loadfile

# The second installation adds the tools, and keeps the versions that the first chose.
$(OLDEST)/.ready: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --python $(OLDEST) --resolution lowest-direct --editable ".[dask]"
	$(OLDEST)/bin/uv pip install --python $(OLDEST) --quiet --editable ".[dev]"
	touch $@

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench TOPIC="kernels keops"
bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(TOPIC)

# The proving ground. For example: make report ONLY="integrands --kind bumps"
.PHONY: report calibrate ablate
report calibrate ablate: $(VENV)/.installed-calibration
	$(BIN)/python -m calibration $@ $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
