"""What keeps think2 working on the oldest Python that it supports."""

import re
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def test_every_pinned_package_installs_on_the_oldest_python():
    """Otherwise pip searches for hours on an early 3.11, such as Debian 12's."""
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {(canonicalize_name(name), version) for name, _, version in (line.partition("==") for line in lines)}
    pinned = [each for each in metadata.distributions() if (canonicalize_name(each.name), each.version) in pins]
    assert pinned
    assert [
        each.name for each in pinned if "3.11.0" not in SpecifierSet(each.metadata.get("Requires-Python", ""))
    ] == []


def test_only_atomic_groups_are_repeated_possessively():
    """Before Python 3.11.5, `re` matches `(?:ab)*+` wrongly. Write `(?>ab)*+`."""
    faulty = []
    for line in (line for path in (ROOT / "src").rglob("*.py") for line in path.read_text("utf-8").splitlines()):
        opened = []
        for token in re.findall(r"\\.|\[(?:\\.|[^]\\])+\]|\(\?>|\(|\)(?:(?:[*+?]|\{+[\d,]+\}+)\+)?", line):
            if token[0] == "(":
                opened.append(token)
            elif token[0] == ")" and opened and opened.pop() == "(" and token != ")":
                faulty.append(line)
    assert [line for line in faulty if "regex.compile" not in line] == []
