# Each target first installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
UV := $(shell command -v uv 2>/dev/null)
INSTALL := $(if $(UV),$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python,$(BIN)/python -m pip install --quiet)

.PHONY: serve test lint programs bench chaos pins

serve: .venv/installed
	@exec $(BIN)/sigfactor serve $(ARGS)

test: lint
	$(BIN)/sigfactor compile
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The S3 server that the tests of several machines need.
programs: .venv/installed-dev
	$(BIN)/python -m tests.support.programs

chaos: .venv/installed-dev
	$(BIN)/python -m tests.support.chaos $(ARGS)

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
pins:
	$(PIN) --output-file requirements.txt
	$(PIN) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

# h5py has no wheels for a later Python.
.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' || \
		{ echo "sigfactor needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12"; exit 1; }
	@$(if $(UV),$(UV) venv --quiet --allow-existing --python "$$(command -v $(PYTHON))" .venv,$(PYTHON) -m venv .venv) || \
		{ echo "No virtual environment could be made. On Debian or Ubuntu: apt install python3-venv"; exit 1; }
	@touch $@

.venv/installed: requirements.txt pyproject.toml | .venv/created
	@echo "Installing sigfactor into .venv"
	@$(INSTALL) --require-hashes --requirement requirements-font.txt
	@$(INSTALL) --requirement requirements.txt --editable .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	@echo "Installing the development tools into .venv"
	@$(INSTALL) --requirement requirements-dev.txt
	@touch $@
