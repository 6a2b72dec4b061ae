"""Noticing that a model has begun to repeat itself."""

import re

_WINDOW = 6000
_PROBE = 60
_CHECK_EVERY = 80
# Text is a loop once it repeats this many times and spans this many characters.
_REPEATS = 3
_MIN_SPAN = 480
_MIN_SPAN_IN_DATA = 2000  # higher in code and numbers, where equal rows or 600 zeros are legitimate
_DIGITS = re.compile(r"\d*+(?>[,. ]\d{3})*+(?:[,. ]\d{0,2})?")


class LoopWatch:
    def __init__(self) -> None:
        self._tail = self._unchecked = ""

    def feed(self, text: str) -> bool:
        """Take more output, and return whether it now ends in a loop."""
        self._unchecked += text
        if len(self._unchecked) < _CHECK_EVERY:
            return False
        self._tail, self._unchecked = (self._tail + self._unchecked)[-_WINDOW:], ""
        return ends_in_loop(self._tail)


def ends_in_loop(text: str) -> bool:
    probe, end = text[-_PROBE:], len(text) - 1
    is_data = text.count("```") % 2 or _DIGITS.fullmatch(probe)
    least = _MIN_SPAN_IN_DATA if is_data else _MIN_SPAN
    # The probe may occur more than once per period, so try several earlier occurrences.
    for _ in range(8):
        start = text.rfind(probe, 0, end)
        period = len(text) - _PROBE - start
        span = max(_REPEATS * period, least)
        if start < 0 or span > len(text):
            return False
        if text[-span + period :] == text[-span:-period]:
            return True
        end = start + _PROBE - 1
    return False
