# The commands that people type. CMake does the building.
BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PREFIX ?= /usr/local
PYTHON = $(VENV)/bin/python
PYTEST = BARN_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest

.PHONY: all venv test test-system sanitize lint format install clean

all:
	@tools/setup packages build
	@tools/setup venv $(VENV) parquet || echo "barn reads and writes Parquet only if deps/parquet.pip is installed" >&2
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja -DBARN_VENV=$(VENV) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

venv:
	@tools/setup packages build
	@tools/setup venv $(VENV) parquet
	@tools/setup venv $(VENV) test

test: all venv
	@tools/setup packages test
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(PYTEST) -n $(JOBS) --dist loadfile -m "not system"

test-system: all venv
	@tools/setup packages system
	@tools/setup venv $(VENV) system
	$(PYTEST) -m system

sanitize: venv
	VENV=$(VENV) tools/sanitize address,undefined
	tools/sanitize thread

lint: all venv
	@tools/setup packages lint
	@tools/setup venv $(VENV) lint
	BUILD=$(BUILD) VENV=$(VENV) tools/lint

format: venv
	@tools/setup packages lint
	@tools/setup venv $(VENV) lint
	BUILD=$(BUILD) VENV=$(VENV) tools/lint --fix

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD) build-*

include $(wildcard */targets.mk)
