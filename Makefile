# Each target sets up what it needs: a virtual environment in .venv, at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PRESET ?= which-coin
# A package index to take torch from. PyTorch's CPU-only one saves downloading CUDA packages that training never uses.
TORCH_INDEX ?=
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt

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

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(if $(TORCH_INDEX),$(INSTALL) --no-deps --index-url '$(TORCH_INDEX)' torch)
	$(INSTALL) --editable '.[$*]'
	touch $@
