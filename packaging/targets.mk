# What is handed to users: see docs/install.md.
.PHONY: wheel archive conda
WHEEL_DIR ?= dist

wheel:
	@tools/setup venv $(VENV) wheel
	rm -f $(WHEEL_DIR)/barn_hep-*.whl
	BARN_PORTABLE=1 $(PYTHON) -m pip wheel -q . --no-deps -w $(WHEEL_DIR)

archive: wheel
	PATH="$(abspath $(VENV))/bin:$$PATH" $(PYTHON) packaging/archive.py $(WHEEL_DIR)/barn_hep-*.whl

conda:
	@tools/setup venv $(VENV) prefix
	$(PYTHON) packaging/prefix.py build-conda/tools recipe
	build-conda/tools/bin/rattler-build build -c conda-forge -r packaging/conda --output-dir build-conda/channel
