# Each target sets up what it needs: a virtual environment in .venv, at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PRESET ?= WhichCoin-v0
# A package index to take torch from. PyTorch's CPU-only one saves downloading CUDA packages that training never uses.
TORCH_INDEX ?=
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Prints a Python's version if it is below `requires-python` in pyproject.toml, and nothing otherwise.
version_if_old = $(shell $(1) -c 'import platform, sys; sys.version_info < (3, 11) and sys.stdout.write(platform.python_version())')
# Stops make with one line if a Python is too old: $(call require_python,PYTHON,ADVICE)
require_python = $(foreach version,$(call version_if_old,$(1)),$(error coin-envs needs Python 3.11 or later, but $(1) is $(version): $(2)))

.PHONY: train test lint bench

train: $(VENV)/.has-train
	$(BIN)/coin-train run $(PRESET)

# The tests start dozens of Python processes. Without stored bytecode, each would compile torch's or Numba's sources again.
test: $(VENV)/.has-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

# Where `venv` fails half-way, as on Debian without python3-venv, its Python is removed so that a retry starts again.
$(BIN)/python:
	$(call require_python,$(PYTHON),name a newer one as in `make $(or $(MAKECMDGOALS),train) PYTHON=python3.13`)
	$(PYTHON) -m venv $(VENV) || { rm -f $(BIN)/python*; exit 1; }

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(call require_python,$(BIN)/python,delete $(VENV) and try again)
	$(if $(TORCH_INDEX),$(INSTALL) --no-deps --index-url '$(TORCH_INDEX)' torch)
	$(INSTALL) --editable '.[$*]'
	touch $@
