# make bench [ONLY="adl ..."] [ARGS=...]: see bench/frame.py.
ONLY ?= $(patsubst bench/%/bench.py,%,$(wildcard bench/*/bench.py))

.PHONY: bench
bench: all venv
	@tools/setup packages bench
	@tools/setup venv $(VENV) bench
	@status=0; for name in $(ONLY); do \
	    printf '\n## %s\n' $$name; \
	    BARN_BUILD=$(abspath $(BUILD)) PYTHONPATH=$(abspath bench):$(abspath python) \
	        $(PYTHON) bench/$$name/bench.py $(ARGS) || status=1; \
	done; exit $$status
