PYTHON ?= python3
BIN := .venv/bin
MINUTES ?= 30

.PHONY: demo test test-all lint soak benchmark readme

demo: .venv/installed
	$(BIN)/tacheck solve bridge --limit 17 --svg bridge.svg

test:
	$(PYTHON) tests/run.py

test-all:
	$(PYTHON) tests/run.py --slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict tacheck

soak: .venv/installed
	$(BIN)/python tests/soak.py --minutes $(MINUTES)

# An editable install has no bytecode at first, unlike one from a wheel.
benchmark: .venv/installed
	$(BIN)/python -m compileall -q tacheck
	$(BIN)/python benchmarks/compare.py
	$(BIN)/python benchmarks/portfolio.py
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/constants.py
	$(BIN)/python benchmarks/schedules.py
	$(BIN)/python benchmarks/planning.py $(PLANS)
	$(BIN)/python benchmarks/logs.py
	$(BIN)/python benchmarks/games.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/sweeps.py
	$(BIN)/python benchmarks/statistical.py
	$(BIN)/python benchmarks/editing.py

readme: .venv/installed
	$(BIN)/tacheck solve bridge --limit 17 --graph docs/graph.svg --timeline docs/timeline.svg
	$(BIN)/tacheck check tasks --timeline docs/schedule.svg --show running

.venv/installed: pyproject.toml
	$(PYTHON) tests/run.py --only-install
