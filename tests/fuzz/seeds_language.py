"""The cases of the language, some random programs, a list of expressions and a bundle."""

import sys
from pathlib import Path

from harness import PROJECT
from language.programs import make_program
from language.test_cases import cases

texts = [case.values[0] for case in cases()] + [make_program(seed) for seed in range(40)]
texts += [",Muon.pt, f'{1.5:.3g}', Jet[0]", (PROJECT / "tests/fixtures/analysis-1.json").read_text()]
for number, text in enumerate(texts):
    Path(sys.argv[1], f"seed{number}").write_text(text)
