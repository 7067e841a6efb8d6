# Every target does its own set-up, with no root. `make lab ARGS=--no-browser` and
# `make test ARGS=tests/convert` pass arguments on.
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
JOBS ?= 2
BIN := .venv/bin
INSTALLED := .venv/.installed
EXTENSION := $(wildcard extension/*.json extension/*.py) \
	$(shell find extension/src extension/style extension/schema -type f 2>/dev/null)
CXX_SOURCES = $(shell find workbench -name '*.h' -o -name '*.hpp' -o -name '*.cpp')
CLANG_FORMAT = $(shell $(BIN)/python -c \
	'from workbench.toolchain.locate import *; print(find_toolchain().tool("clang-format"))')

.PHONY: setup lab test lint bench

setup: $(INSTALLED)
	@$(BIN)/python -m compileall -q workbench
	@$(BIN)/workbench setup

lab: setup
	$(BIN)/workbench lab -- $(ARGS)

test: setup
	$(BIN)/pytest -n $(JOBS) --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@echo clang-format; "$(CLANG_FORMAT)" --dry-run --Werror $(CXX_SOURCES)
	$(BIN)/python extension/builder.py run lint

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

# Debian and Ubuntu leave pip out of a new environment unless python3-venv is installed.
$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed: make PYTHON=PATH"; exit 2; }
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv \
		&& $(PYTHON) -m pip --python $(BIN)/python install pip; }

$(INSTALLED): pyproject.toml $(EXTENSION) | $(BIN)/pip
	$(BIN)/python -m pip install --editable '.[dev]'
	@touch $@
