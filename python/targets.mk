.PHONY: wheel

# A wheel in dist/ that carries the libraries it needs. MPI, XRootD and Python stay the site's own.
WHEEL_DIR ?= dist
wheel:
	@tools/setup packages build
	@tools/setup venv $(VENV) parquet
	@tools/setup venv $(VENV) wheel
	rm -rf build-wheel/plain
	$(PYTHON) -m pip wheel -q . --no-deps --no-build-isolation -w build-wheel/plain --config-settings build-dir=build-wheel
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair -w $(WHEEL_DIR) build-wheel/plain/*.whl \
	    --exclude 'libmpi*' --exclude 'libXrd*' --exclude 'libpython*'
