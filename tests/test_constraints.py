from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name


def test_every_pinned_package_installs_on_the_oldest_python():
    """Otherwise pip searches for hours on an early 3.11, such as Debian 12's."""
    lines = (Path(__file__).parent.parent / "constraints.txt").read_text().splitlines()
    pins = {(canonicalize_name(name), version) for name, _, version in (line.partition("==") for line in lines)}
    pinned = [each for each in metadata.distributions() if (canonicalize_name(each.name), each.version) in pins]
    assert pinned
    assert [
        each.name for each in pinned if "3.11.0" not in SpecifierSet(each.metadata.get("Requires-Python", ""))
    ] == []
