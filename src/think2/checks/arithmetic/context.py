"""Detect false equations that are not mistakes: hypothetical, retracted, or in other arithmetic (modular, binary)."""

import re
from fractions import Fraction

from think2.text.sentences import sentence_end

NEAR, FAR = 200, 1500

_OTHER_ARITHMETIC = re.compile(
    r"(?<![a-z])(?:[pb]?mod|modul(?:o|us|ar)|congruent|binary|octal|hexadecimal"
    r"|base[- ]\$?(?:\d+|two|eight|[a-z])|xor|bitwise|gf|nim)(?![a-z])|≡|\\equiv",
    re.IGNORECASE,
)
_SPLIT_NUMBER = re.compile(r"\d, \d{3}(?!\d)")  # 14, 400
# What follows `39 * 240 = 39 * 200` when that is the first of several partial products.
_FIRST_PART = re.compile(r" ?= ?-?\d++(?>[,.]\d++)*+[,;] (?:and |plus )?\d[\d,.]*+ ?[*×+]")
_CLOCK = re.compile(r"\d ?(?:[ap]\.?m\b|o['’]clock)|\b(?:noon|midnight|clock)\b", re.IGNORECASE)
_MODULUS = re.compile(r"(?:mod(?:ulo)?|divided by)[ {}$\\(]{0,4}(\d{1,9})", re.IGNORECASE)
_VERDICT = (
    r"\b(?:false|untrue|incorrect(?:ly)?|wrong(?:ly)?|mistaken?(?:ly)?|erroneous(?:ly)?|typo|contradict\w*|impossible|absurd"
    r"|invalid|nonsense|inconsistent|fails?|no solutions?|nope)\b"
    r"|(?:\bnot|n['’]t|\bnever) (?:be |quite )?(?:true|right|correct|possible|valid|equal|hold|work"
    r"|match|satisf|the case|make sense|add up)"
)
_DOUBT_BEFORE = re.compile(
    _VERDICT + r"|\b(?:whether|suppose|assume|pretend|claim\w*|said|says|wrote|writes|thinks?|thought|error)\b"
    r"|\b(?:if|unless|not|does|is it true that|(?:would )?(?:mean|imply|require)|need)\W*$",
    re.IGNORECASE,
)
_DOUBT_AFTER = re.compile(
    _VERDICT + r"|[✗✘❌≠]|\\neq?\b|\berror\b|\bis(?: not|n['’]t)\W*$|^[^\w\n]*(?:\?|no\b)", re.IGNORECASE
)
_RETRACTION = re.compile(
    r"\W*(?:(?:wait|oops|no|actually|correction|hmm+|sorry|hold on)[,.!:—…]|(?:" + _VERDICT + ")"
    r"|(?:but |however, )?(?:this|that|which|it)\b[^.\n]{0,60}?(?:" + _VERDICT + "))",
    re.IGNORECASE,
)


def is_excused(text: str, start: int, end: int, difference: Fraction) -> bool:
    before = _last_sentence(text[max(start - NEAR, 0) : start].rstrip("$\\[ \n"))
    following = text[end : end + NEAR]
    if _SPLIT_NUMBER.search(text, max(start - 3, 0), start + 4) or _SPLIT_NUMBER.search(text, end - 1, end + 6):
        return True
    cut = sentence_end(f"So{_with_lines(following)}") - len("So")
    if _DOUBT_BEFORE.search(before) or _DOUBT_AFTER.search(following[:cut]):
        return True
    if _FIRST_PART.match(following) and text[start:end].rpartition("=")[2].strip(" $-,.0123456789"):
        return True
    if _RETRACTION.match(following, cut) or _RETRACTION.match(following):
        return True
    if _OTHER_ARITHMETIC.search(text[max(start - NEAR, 0) : end + cut]):
        return True
    if difference % 12 == 0 and _CLOCK.search(before + text[start : end + cut]):
        return True
    earlier = text[max(start - FAR, 0) : start]
    return "mod" in earlier and any(int(m) > 1 and difference % int(m) == 0 for m in _MODULUS.findall(earlier))


def _last_sentence(text: str) -> str:
    """The part of a step's sentence that comes before the step."""
    text, start = _with_lines(f"{text} 1"), 0
    while (end := sentence_end(text, start)) < len(text):
        start = end
    return text[start:-1]


def _with_lines(text: str) -> str:
    """Unescape line breaks after a full stop, since the reasoning may be inside a JSON string."""
    return text.replace(".\\n", ".\n ")
