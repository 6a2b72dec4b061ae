"""Lettered choices that are written in a question."""

import re
from string import ascii_uppercase

_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-Za-z])([).:])[ \t]+")
_OFFERS_CHOICE = re.compile(r"\?|_{2}|\b(?:which|what|choose|select|pick)\b", re.IGNORECASE)


def inline_options(question: str) -> tuple[str, tuple[str, ...]] | None:
    """Split a question that ends in lettered choices, "(A) x (B) y", into its stem and those choices."""
    marks: list[re.Match[str]] = []
    for mark in _OPTION.finditer(question):
        letter = mark[1].upper()
        if letter == "A":
            marks = [mark]
        elif marks and len(marks) < 26 and letter == ascii_uppercase[len(marks)] and mark[2] == marks[0][2]:
            marks.append(mark)
    on_own_lines = all(question[mark.start() - 1] == "\n" for mark in marks)
    # "Plan A. ... Plan B. ..." in running text is prose, and "A: ... B: ..." is a dialogue.
    if len(marks) < 2 or not (marks[0][2] == ")" or (on_own_lines and (marks[0][2] == "." or len(marks) > 2))):
        return None
    ends = [mark.start() for mark in marks[1:]] + [len(question)]
    texts = [question[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)]
    texts[-1] = texts[-1].partition("\n")[0].strip()
    stem = question[: marks[0].start()].strip()
    # Lettered questions are the parts of an exercise, not choices.
    if not stem or not all(texts) or all(text.endswith("?") for text in texts):
        return None
    if not (_OFFERS_CHOICE.search(question) or (on_own_lines and marks[0][1] == "A")):
        return None
    return stem, tuple(text.removesuffix(" or").rstrip(",;") for text in texts)
