# make demo: toy events, an analysis of them, and its peak in the terminal.
DEMO = $(BUILD)/demo

.PHONY: demo
demo: all
	@tools/setup venv $(VENV) demo
	$(PYTHON) examples/demo/make_events.py $(DEMO)
	$(BUILD)/barn run $(DEMO)/dimuon.barn $(DEMO)/events.root
	@printf '\nTo go on with docs/tutorial.md:\n    export PATH="%s:$$PATH"; cd %s\n' '$(abspath $(BUILD))' '$(DEMO)'
