# Every target builds the environment in .venv first. None needs a system CUDA install.
PYTHON ?= python3
# CUDA 13 needs an NVIDIA driver of 580 or newer. With no driver, either compiles.
DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -oE '^[0-9]+' | head -1)
CUDA ?= $(shell [ "$(or $(DRIVER),580)" -lt 580 ] && echo cu12 || echo cu13)

BIN := .venv/bin
READY := .venv/ready-$(CUDA)
CUBLAS := .venv/cublas-$(CUDA)
LESSONS ?=
TRIALS ?=

.PHONY: lab test lint browser notebooks record bench trials

lab: $(READY)  ## Open JupyterLab on lesson 00
	$(BIN)/count-the-loads lab notebooks

test: $(READY)  ## Every notebook and every test
	$(BIN)/python -m pytest --nbval --nbval-current-env -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

browser: $(READY)  ## Screenshots of every lesson in JupyterLab, light and dark, in .screenshots
	$(BIN)/python -m tools.screenshots .screenshots $(LESSONS)

notebooks: $(READY)  ## Save the lessons with the outputs of a recorded-mode run
	$(BIN)/python -m tools.save_notebooks $(LESSONS)

record: $(CUBLAS)  ## Run the lessons on this machine's GPU, and write data/recordings
	$(BIN)/count-the-loads record notebooks --to data/recordings --lessons $(LESSONS)

bench: $(CUBLAS)  ## matmul beside cuBLAS; needs a GPU
	$(BIN)/python -m tools.bench_matmul

trials: $(READY)  ## Run every lesson in imitations of learners' machines
	$(BIN)/python -m tools.trials $(TRIALS)

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[$(CUDA),dev]'
	touch $@

$(CUBLAS): $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[$(CUDA),bench-$(CUDA)]'
	touch $@
