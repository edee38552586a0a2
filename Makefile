PYTHON ?= python3
BIN := .venv/bin
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

SHARED ?= ../shared

.PHONY: build demo test lint bench

.venv/.made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip maturin
	touch $@

# One stamp per extra, so that `make demo` installs no test tools.
.venv/.extra-%: pyproject.toml .venv/.made
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --quiet --no-build-isolation --editable ".$(if $(filter none,$*),,[$*])"
	touch $@

build: .venv/.extra-none
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release --skip-install --quiet

demo: build
	$(BIN)/daphne demo

test: .venv/.extra-test build
	cargo test --release --quiet -p daphne-core -p daphne-kernels -p daphne-linalg
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --quiet -- -D warnings

# About an hour. Run it with nothing else on the machine.
bench: .venv/.extra-bench build
	cargo bench --quiet -p daphne-core -p daphne-kernels
	$(BIN)/pytest benches
	$(BIN)/python benches/search_speed.py
	$(BIN)/python benches/search_regret.py $(SHARED)/landscapes
	$(BIN)/python benches/study_tables.py $(SHARED) target/tables
	$(BIN)/python benches/search_regret.py target/tables
	$(BIN)/python benches/study.py $(SHARED)
	$(BIN)/python benches/scaling.py
	$(BIN)/python benches/operations.py --grow series rows columns horizon --memory
	$(BIN)/python benches/efforts.py $(SHARED) --picture docs/speed.png
	$(BIN)/python benches/reading.py $(SHARED)
	$(BIN)/python benches/totals.py $(SHARED)
	$(BIN)/python benches/hierarchy.py $(SHARED)
	$(BIN)/python benches/boosting.py $(SHARED)
	$(BIN)/python benches/accuracy.py $(SHARED)
	$(BIN)/python benches/faults.py $(SHARED)
	$(BIN)/python benches/faults.py $(SHARED) --false-warnings
