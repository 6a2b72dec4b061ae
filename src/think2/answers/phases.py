"""Splitting a reply into Planning, Monitoring and Evaluation, however the model spells its headings."""

import re

_NAMES = {
    "planning": ("knowledge of cognition", "task analysis", "readiness check", "plan abstraction", "planning", "plan"),
    "monitoring": ("monitoring", "monitor", "regulation", "execution"),
    "evaluation": ("reflected abstraction", "evaluation", "evaluating", "evaluate", "verification"),
}
_PHASE_OF = {name: phase for phase, names in _NAMES.items() for name in names}
_FILLERS = ("phase", "stage", "step", "part", "the", "final", "self", "textbf", "one", "two", "three", "four")
_ORDINAL = r"(?:\d{1,2}|i{1,3}|iv|[a-d]|one|two|three|four)"
_MARKUP = r"(?:[^\w\n]|_){0,12}"
_LEAD = (
    rf"(?:\\textbf)?{_MARKUP}(?:(?:(?:phase|stage|step|part) ?)?{_ORDINAL}(?![a-z]){_MARKUP})?(?:the |final |self-)?"
)
_HEADING = re.compile(
    rf"{_LEAD}(?P<name>{'|'.join(_PHASE_OF)})(?: (?:phase|stage|step))?(?:(?: and | & | ?/ ?)\w{{1,20}})?[*_]{{0,3}}"
    r"(?: ?\([^()\n]{1,50}\))?"
    r"(?:[*_\]> ]{0,6}(?:[:：]|[—–]| -(?= ))[*_}]{0,3}[ \t]*|(?:[^\w\n]|_){0,12}$|(?:\.?\*\*|[\]>]|(?<=\*\*)) ?)",
    re.IGNORECASE,
)
# A line that is marked as a heading may say more: "### Planning the solution".
_TITLE = re.compile(
    rf"(?=[ \t]{{0,3}}#|[ \t\d.]{{0,6}}\*\*[^*\n]+\*\*:?[ \t]*$)"
    rf"{_LEAD}(?P<name>planning|monitoring|evaluation)\b[^\n]{{0,60}}$",
    re.IGNORECASE,
)
# Once proper headings are in use, these are the labels of steps within a phase.
_WEAK_NAMES = ("plan", "monitor", "execution", "evaluate", "evaluating", "verification")
# A heading in the middle of a paragraph, from a model that writes no line breaks.
_RUN_IN = re.compile(r"(?<=[.!?]) (?=(?:\d\. )?\**(?:Planning|Monitoring|Evaluation)(?: [Pp]hase)?\**:)")
_CLOSING_TAG = re.compile(r"</(?:planning|monitoring|evaluation)>", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_LONGEST_HEADING = 120


def split_phases(text: str) -> dict[str, str]:
    """The text under each heading, in order of first appearance. Text before the first heading is in none."""
    lowered = text.lower()
    if not any(name in lowered for name in _PHASE_OF):
        return {}
    stream = PhaseStream()
    parts: dict[str, list[str]] = {}
    for piece, phase, is_heading in stream.feed(_RUN_IN.sub("\n", text)) + stream.flush():
        if phase:
            parts.setdefault(phase, []).append("" if is_heading else piece)
    return {phase: _CLOSING_TAG.sub("", "".join(pieces)).strip() for phase, pieces in parts.items()}


class PhaseStream:
    """Labels text as it arrives. The start of a line is held back only while it could still become a heading."""

    def __init__(self) -> None:
        self._phase: str | None = None
        self._held = ""
        self._line_decided = False
        self._in_code = False
        self._has_proper_headings = False

    def feed(self, text: str) -> list[tuple[str, str | None, bool]]:
        """Return the pieces that are ready, each with its phase and whether it is a heading."""
        pieces = []
        for line in re.findall(r"[^\n]*\n|[^\n]+", text):
            if self._line_decided:
                pieces.append((line, self._phase, False))
            else:
                self._held += line
                if line.endswith("\n") or self._can_decide():
                    pieces += self.flush()
                    self._line_decided = True
            if line.endswith("\n"):
                self._line_decided = False
        return pieces

    def flush(self) -> list[tuple[str, str | None, bool]]:
        line, self._held = self._held, ""
        if line.lstrip().startswith("```"):
            self._in_code = not self._in_code
        heading = self._heading(line.rstrip("\r\n"))
        if heading is None:
            return [(line, self._phase, False)] if line else []
        self._phase = _PHASE_OF.get(heading["name"].lower(), self._phase)
        rest = line[heading.end() :]
        return [(heading[0], self._phase, True), *([(rest, self._phase, False)] if rest else [])]

    def _heading(self, line: str) -> re.Match[str] | None:
        if self._in_code or line.lstrip().startswith("</"):
            return None
        heading = _HEADING.match(line) or _TITLE.match(line)
        if heading and heading["name"].lower() not in _WEAK_NAMES:
            self._has_proper_headings = True
        elif heading and self._has_proper_headings and not line.startswith(("#", "**")):
            return heading if _PHASE_OF.get(heading["name"].lower()) == self._phase else None
        return heading

    def _can_decide(self) -> bool:
        if len(self._held) > _LONGEST_HEADING:
            return True
        heading = _HEADING.match(self._held)
        if heading:
            return bool(re.match(r"[^\w(]*\w+\W+\w", self._held[heading.end() :]))
        word = _FIRST_WORD.search(self._held)
        if word is None or re.fullmatch(_ORDINAL, word[0], re.IGNORECASE):
            return len(self._held) > 40
        if not any(name.startswith(word[0].lower()) for name in (*_PHASE_OF, *_FILLERS)):
            return True
        return len(self._held) > 40 and not any(name in self._held.lower() for name in _PHASE_OF)
