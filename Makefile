# The commands that people type. CMake does the building.
BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
# Puts the compilers and libraries in reach that `make` installs when it has no root.
RUN = tools/local run
PYTHON = $(RUN) $(VENV)/bin/python
PYTEST = BARN_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest

.PHONY: all venv test test-system sanitize lint format install clean
# Two targets must not install the same packages at once. The build and the tests use JOBS cores.
.NOTPARALLEL:

all:
	@tools/setup packages build
	@tools/setup venv $(VENV) parquet || echo "barn reads and writes Parquet only if deps/parquet.pip is installed" >&2
	@tools/setup build $(BUILD) -DBARN_VENV=$(VENV) $(CMAKE_FLAGS)
	$(RUN) cmake --build $(BUILD) -j $(JOBS)

venv:
	@tools/setup packages build
	@tools/setup venv $(VENV) parquet
	@tools/setup venv $(VENV) test

test: all venv
	@tools/setup packages test
	$(RUN) ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(PYTEST) -n $(JOBS) --dist loadfile -m "not system"

test-system: all venv
	@tools/setup packages system
	@tools/setup venv $(VENV) system
	$(PYTEST) -m system

sanitize: venv
	VENV=$(VENV) $(RUN) tools/sanitize address,undefined
	$(RUN) tools/sanitize thread

lint: all venv
	@tools/setup packages lint
	@tools/setup venv $(VENV) lint
	BUILD=$(BUILD) VENV=$(VENV) tools/lint

format: venv
	@tools/setup packages lint
	@tools/setup venv $(VENV) lint
	BUILD=$(BUILD) VENV=$(VENV) tools/lint --fix

install: all
	@tools/local copy $(PREFIX)/share/barn/deps
	$(RUN) cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD) build-*

include $(wildcard */targets.mk)
