"""Apply the CSS embedded in a page to its elements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from think2.text.documents.limits import MAX_STYLE_MATCHES, check_limit

RAISING = re.compile(r"vertical-align\s*:\s*super")
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_SHOWING = re.compile(r"display\s*:\s*+(?!none)|visibility\s*:\s*visible")
_LAYOUT = re.compile(r"display\s*:\s*(?:inline-)?(?:flex|grid)")
_BOX = re.compile(
    r"(?<![\w-])(?:display|float|position|vertical-align|(?:margin|padding)(?:-left|-right|-inline[\w-]*)?)"
    r"\s*:\s*+(?!(?:inline|none|static|baseline|0[a-z]*)\s*(?:[;!]|$))"
)
_WIDE_SCREEN = re.compile(r"\s*@media(?!.*(?:print|max-width)).*min-width", re.DOTALL)
_NAME = re.compile(r"[.#]?(?>[\w-]|\\.)++")
_PLAIN_SELECTOR = re.compile(rf"(?>{_NAME.pattern}|[\s>])++")
_MAX_RULE_CHARS = 2000
_COMMON_CLASSES = ".line-through,.text-decoration-line-through{text-decoration:line-through}"
"""Strike-through classes of Tailwind and Bootstrap, whose style sheets are seldom embedded in the page."""


class Styles:
    """Only selectors of tags, classes and ids are applied, and no rule overrides another."""

    def __init__(self, name: str, css: str) -> None:
        self._name, self._matches = name, 0
        self._rules: dict[str, list[tuple[set[str], set[str], str]]] = defaultdict(list)
        """Rules indexed by a tag, class or id. Each is (element's names, ancestors' names, declarations)."""
        self._known, self._shown_if_wide, hidden, shown = set[str](), set[str](), set[str](), set[str]()
        for conditions, selector, declarations in _rules(_COMMON_CLASSES + css):
            names, is_wide = _names(selector), all(map(_WIDE_SCREEN.match, conditions))
            self._known.update(names)
            if _SHOWING.search(declarations):
                shown.update(names)
                if conditions and is_wide and len(names) == 1:
                    self._shown_if_wide.update(names)
            elif _HIDING.search(declarations) and not conditions and selector[0] in ".#" and _NAME.fullmatch(selector):
                hidden.update(names)
            if is_wide and _PLAIN_SELECTOR.fullmatch(selector):
                *outer, last = re.split(r"[\s>]+", selector)
                if own := _names(last):
                    self._rules[own[-1]].append((set(own), set(_names(" ".join(outer))), declarations))
        self._hidden = hidden - shown

    def hides(self, element: Any) -> bool:
        style, names = element.get("style", "").lower(), _names_of(element)
        by_rule = names & self._hidden and not names & self._shown_if_wide and not _SHOWING.search(style)
        return bool(by_rule or "hidden" in element.attrib or _HIDING.search(style))

    def of(self, element: Any) -> str:
        """The declarations that apply to it."""
        names = _names_of(element)
        rules = [rule for name in sorted(names) for rule in self._rules.get(name, ())]
        ancestors = list(element.iterancestors()) if any(outer for _, outer, _ in rules) else []
        around = {name for each in ancestors for name in _names_of(each)}
        found = ";".join(declarations for own, outer, declarations in rules if own <= names and outer <= around)
        self._matches += len(rules) + len(ancestors) + len(found) // 100
        check_limit(self._name, self._matches, MAX_STYLE_MATCHES, "comparisons with style rules")
        return f"{found};{element.get('style', '').lower()}"

    def sets_apart(self, element: Any) -> bool:
        parent = element.getparent()
        return bool(_BOX.search(self.of(element)) or (parent is not None and _LAYOUT.search(self.of(parent))))

    def is_unknown(self, element: Any) -> bool:
        """True if it has a class that the page does not define, or is a span in an element that has one."""
        elements = [element, element.getparent()] if element.tag == "span" else [element]
        return any(f".{name}" not in self._known for each in elements for name in each.get("class", "").split())


def _rules(css: str) -> Iterator[tuple[list[str], str, str]]:
    """Yields (nearest enclosing rules, selector, declarations) for each selector."""
    opened: list[str] = []
    pieces = re.split(r"([{}])", re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", css))
    for before, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            opened.append(before.rpartition(";")[2])
        elif opened:
            selectors, declarations = opened.pop().split(","), before[:_MAX_RULE_CHARS].lower()
            conditions = [each[:_MAX_RULE_CHARS] for each in opened[-2:]]
            yield from ((conditions, each, declarations) for each in map(str.strip, selectors) if each)


def _names(selector: str) -> list[str]:
    return [name.replace("\\", "") for name in _NAME.findall(selector)]


def _names_of(element: Any) -> set[str]:
    return {element.tag, f"#{element.get('id')}", *(f".{each}" for each in element.get("class", "").split())}
