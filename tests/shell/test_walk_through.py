"""The session in docs/shell.md, typed into a real shell."""

import re

from harness import PROJECT


def without_numbers(text):
    """Rounding differs between CPUs, and the dynamics magnify it."""
    return re.sub(r"[-\d.,\s]+", " ", text).strip()


def test_the_walk_through(shell, tmp_path):
    page = (PROJECT / "docs" / "shell.md").read_text()
    for name, text in re.findall(r'```c title="(.+?)"\n(.*?)```', page, re.DOTALL):
        (tmp_path / name).write_text(text)
    session = "".join(re.findall(r"```pycon\n(.*?)```", page, re.DOTALL))
    for exchange in re.split(r"^barn(?:\[\d\])?> ", session, flags=re.MULTILINE)[1:]:
        statement, _, expected = exchange.partition("\n")
        output = shell(statement)
        assert without_numbers(output) == without_numbers(expected), f"{statement} gave:\n{output}"
    assert (tmp_path / "shock.checkpoint").exists()
