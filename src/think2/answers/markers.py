"""Finding the places where a reply says "this is my answer", whatever the kind of answer.

The words of each language are in `text/tables`. "My previous answer is 10" never counts, and "If tax applies, the
answer is 14" counts only if nothing else is marked.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from think2.text.caching import cached_if_short
from think2.text.prose import MAX_STATEMENT_CHARS
from think2.text.sentences import sentence_end
from think2.text.tables import WORD_END, WORD_START, any_of, table

MAX_ANSWER_CHARS = 100_000
MAX_MARKS = 200
"""Only the last markers of a reply are read. A model in a loop writes thousands."""


@dataclass(frozen=True, slots=True)
class Mark:
    start: int
    end: int
    text: str
    """What the marker encloses, or all that follows it up to the next marker."""
    enclosed: bool = False
    """Whether `text` is the answer and nothing else."""
    final: bool = True
    """False for a phrase such as "the answer is", which also turns up in passing."""
    labelled: bool = False
    """Whether the marker is a label or a heading, such as "Answer:", which a whole sentence may follow."""
    aside: bool = False
    """True for a hypothetical or a description, which counts only when nothing else is marked."""
    complete: bool = True
    """False if the reply may have been cut inside the answer."""


_BOLD = r"[*_]{0,3}"
_VERB = r"(?:is|are|would be|will be|should be|must be|remains|becomes)\b"
_QUALIFIER = (
    r"(?: (?:to|for|of) (?:(?:the|this|that|your|our) [^\n.:,=]{1,50}?|`?\w+\([^\n]{0,200}?\)`?)"
    r"| here| therefore| then)?"
)


_WORDS = {name: any_of(entry) for name, entry in table("markers").items()}
_OTHER_LANGUAGES = (
    rf"{WORD_START}(?P<final_before>{_WORDS['final_before']} ?)?{_WORDS['nouns']}"
    rf"(?:(?P<final_after> ?{_WORDS['final_after']})| {_WORDS['adjectives']})?{_BOLD}"
    rf"(?: ?(?P<verb>{_WORDS['verbs']}){WORD_END}|\s?[:：=])"
)


@cache
def _phrases(noun: str, *, other_languages: bool) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![a-z])(?P<final>final[ _])?{noun}{_QUALIFIER}{_BOLD}(?: {_VERB}|(?: \([\w ]{{1,30}}\))?{_BOLD} ?[:：=])"
        rf"|^[ #*_\d.]{{0,10}}(?P<heading>final )?{noun}{_BOLD}[ \t]{{0,9}}(?=\n)"
        r"|(?:^|(?<=[.\d] ))(?P<hashes>####)(?= ?[^\s#]{1,40} {0,9}$)|^(?-i:A):|(?<!\w)答[:：]"
        + (f"|{_OTHER_LANGUAGES}" if other_languages else ""),
        re.IGNORECASE | re.MULTILINE,
    )


_USUAL_NOUN = r"(?:answer|(?<=final )result)"
_NOUNS = {
    "literal": r"(?:answer|output|(?<=final )result|return value)",
    "choice": r"(?:answer(?: choice| option)?|(?:(?<=correct )|(?<=best )|(?<=final ))(?:option|choice))",
}
# A fast prefilter: every marker phrase has one of these near its start.
_PHRASE_CUE = re.compile("answer|result|output|return value|option|choice|####|a:|答")
_OTHER_CUE = re.compile(_WORDS["nouns"].casefold())
_BEFORE_CUE = 20
_LEAD_IN = re.compile(
    r"(?:[*_]{1,3}(?=[\s:]))?(?:,? (?:simply|thus|therefore|then|as follows|the following),?(?= ?:))?"
    r"\s*(?:[*_]{0,3}[:：](?:[*_]{1,3}(?=\s))?\s*){0,2}"
)
_DISOWNED = re.compile(
    r"\b(?:previous|initial|original|earlier|first|old|wrong|incorrect|tempting|common"
    r"|(?:whether|verify|check|confirm)(?: the| my| our| this)?"
    r"|(?:not|n't) (?:think|believe|mean|say)(?: that)?(?: the)?)[ *]{1,3}\Z",
    re.IGNORECASE,
)
_LONGEST_DISOWNING = 30
_SUPPOSING = re.compile(r"\b(?:if|unless|suppose|otherwise|had we)\b[^.\n]*\Z", re.IGNORECASE)
_COMMENT = re.compile(
    r"(?:\w+ly |indeed |also |still |therefore |not )?(?:(?:correct|right|valid|reasonable|plausible|verified|confirmed"
    rf"|unchanged|the same|{_WORDS['comments']})(?:[.,!。]|\s*\Z|\n| (?:and|because|since|as|given|by|for)\b)"
    r"|(?:consistent with|based on|supported by|(?:obtained|found|derived|calculated) (?:by|from)|expected to)\b)",
    re.IGNORECASE,
)
_INSIDE_A_STRING = re.compile(r"""[\s:`*\[({]*+(?:'[^'\n]*+|"[^"\n]*+)""")
_DESCRIPTION = re.compile(r"[a-z]+(?:,? [a-z]+)+[.,:]?\s*")
_BRACES = re.compile(r"(?P<box>\\?(?:boxed|fbox) ?\{)|\\[{}\\]|[{}]")
_BETWEEN_BOXES = re.compile(r"[\s$*]*(?:\\[)\]])?\s*(?:\\text\{)?\s*(,? ?or|,? ?and|,)[\s}$*]*(?:\\[(\[])?\s*")
# The last two pairs are GLM's box, and DSPy's fields, each of which ends where the next begins.
_TAG = re.compile(
    r"(?P<opens><(?:final[_ ])?answer>|\[ANSWER\]|<\|begin_of_box\|>|\[\[ ## (?:final_)?answer ## \]\])"
    r"|</(?:final[_ ])?answer>|\[/ANSWER\]|<\|end_of_box\|>|\[\[ ## \w+ ## \]\]",
    re.IGNORECASE,
)
_JSON_START = re.compile(r"""\{\s{0,40}["']\w{1,40}["'] ?:""")
_JSON_KEY = re.compile(r"""(?<!\\)["'](?:final[_ ]?)?answer["']\s{0,9}:\s{0,9}""", re.IGNORECASE)
_DICTIONARY = re.compile(r"""(?:`{1,3}(?:python\n)?)?\{(?!\s*"(?:reason|expla|thought|step))""")
_JSON_END = re.compile(r"""\s{0,40}(?:\}\s{0,40}(?:```|\Z)|,\s{0,40}["']\w{1,40}["'] ?:)""")


def find_marks(reply: str, kind: str) -> list[Mark]:
    """Every marker in order. Where one holds another, as in "The answer is \\boxed{2}", only the inner is kept."""
    json_start = _JSON_START.search(reply)
    fields = list(_json_fields(reply)) if json_start else []
    if fields and reply.lstrip().startswith(("{", "```")):
        return fields
    marks = [*_phrase_marks(reply, kind), *_boxes(reply), *_tags(reply)]
    if (
        kind == "literal"
        and json_start
        and any(m.start < json_start.start() and _DICTIONARY.match(m.text) for m in marks)
    ):
        fields = []  # In `The output is {"answer": 1}` the dictionary is the value.
    marks = sorted(marks + fields, key=lambda mark: mark.start)[-MAX_MARKS:]
    return [mark for mark, following in pairwise([*marks, None]) if mark and not _holds(mark, following)]


def _holds(mark: Mark, following: Mark | None) -> bool:
    return following is not None and following.start < mark.end and (following.enclosed or mark.enclosed)


@cached_if_short  # one reply is read as several kinds, most of which share their phrases
def _find_phrases(reply: str, noun: str) -> tuple[re.Match[str], ...]:
    folded = reply.casefold()
    other = _OTHER_CUE.search(folded)
    if not (cues := [cue.start() for cue in (_PHRASE_CUE.search(folded), other) if cue]):
        return ()
    earliest = min(cues) - _BEFORE_CUE - (len(folded) - len(reply))  # folding makes "ß" two letters
    return tuple(_phrases(noun, other_languages=bool(other)).finditer(reply, max(0, earliest)))[-MAX_MARKS:]


def _phrase_marks(reply: str, kind: str) -> Iterator[Mark]:
    phrases = list(_find_phrases(reply, _NOUNS.get(kind, _USUAL_NOUN)))
    for previous, quoted in pairwise(phrases[:] if kind == "literal" else []):
        if _INSIDE_A_STRING.fullmatch(reply, previous.end(), quoted.start()):
            phrases.remove(quoted)
    for phrase, following in pairwise([*phrases, None]):
        assert phrase is not None
        before = reply[max(0, phrase.start() - 120) : phrase.start()]
        if phrase[0] == "A:" and (kind == "choice" or "\nB:" in reply[phrase.end() : phrase.end() + 300]):
            continue
        limit = following.start() if following else len(reply)
        lead_in = _LEAD_IN.match(reply, phrase.end(), limit)
        start = lead_in.end() if lead_in else phrase.end()
        text = reply[start : min(limit, start + MAX_ANSWER_CHARS)]
        comments = _COMMENT.match(text)
        if _DISOWNED.search(before, max(0, len(before) - _LONGEST_DISOWNING)) or (
            comments and kind not in ("text", "choice")
        ):
            continue
        length = sentence_end(text[:MAX_STATEMENT_CHARS])
        # "12." at the very end may be the start of "12.5".
        ended = start + length < len(reply) or bool(re.search(r"(?:\n|。|[^\d.][.!]|\w\*\*)\Z", text[-3:]))
        parts = phrase.groupdict()
        final = any(map(parts.get, ("final", "heading", "hashes", "final_before", "final_after")))
        labelled = not (parts.get("verb") or re.search(_VERB, phrase[0])) or ":" in reply[phrase.end() : start]
        # For kinds where any words could be the value, "the answer is well known" must not replace a real answer.
        describes = kind in ("text", "literal") and not labelled and _DESCRIPTION.fullmatch(text, 0, length)
        yield Mark(
            phrase.start(),
            start + length,
            text,
            final=final,
            labelled=labelled,
            aside=bool(comments or (not final and (describes or _SUPPOSING.search(before)))),
            complete=ended,
        )


def _boxes(reply: str) -> list[Mark]:
    if "boxed" not in reply and "fbox" not in reply:
        return []
    boxes: list[Mark] = []
    opened: list[re.Match[str]] = []
    for token in _BRACES.finditer(reply):
        if token["box"] or token[0] == "{":
            opened.append(token)
        elif token[0] == "}" and opened:
            opening = opened.pop()
            if opening["box"] and not (boxes and boxes[-1].start > opening.start()):
                boxes.append(Mark(opening.start(), token.end(), reply[opening.end() : token.start()], enclosed=True))
    unclosed = next((token for token in reversed(opened) if token["box"]), None)
    if unclosed and not (boxes and boxes[-1].start > unclosed.start()):
        boxes.append(Mark(unclosed.start(), len(reply), reply[unclosed.end() :].partition("\n")[0], complete=False))
    return _joined(boxes, reply)


def _joined(boxes: list[Mark], reply: str) -> list[Mark]:
    """Read boxes side by side as one answer: "\\boxed{1} or \\boxed{2}" does not commit to 2."""
    joined: list[Mark] = []
    for box in boxes:
        near = joined and box.start - joined[-1].end < 30 and len(joined[-1].text) < MAX_STATEMENT_CHARS
        link = _BETWEEN_BOXES.fullmatch(reply, joined[-1].end, box.start) if near else None
        if link and joined[-1].text != box.text:
            text = joined[-1].text + (" or " if "or" in link[1] else ", ") + box.text
            joined[-1] = replace(box, start=joined[-1].start, text=text)
        else:
            joined.append(box)
    return joined


def _tags(reply: str) -> Iterator[Mark]:
    if "<" not in reply and "[" not in reply:
        return
    for tag, following in pairwise([*_TAG.finditer(reply), None]):
        if tag is None or not tag["opens"]:
            continue
        if following and not following["opens"]:
            yield Mark(tag.start(), following.end(), reply[tag.end() : following.start()].strip(), enclosed=True)
        elif following is None and not reply[max(0, tag.start() - 80) : tag.start()].rpartition("\n")[2].strip():
            # Inside a sentence, a lone tag is an echoed placeholder.
            yield Mark(tag.start(), len(reply), reply[tag.end() :].strip(), complete=False)


def _json_fields(reply: str) -> Iterator[Mark]:
    """The "answer" fields. Models often write JSON that is invalid elsewhere, so only the field is parsed."""
    for key, following in pairwise([*_JSON_KEY.finditer(reply), None][-MAX_MARKS:]):
        assert key is not None
        rest = reply[key.end() : following.end() if following else len(reply)][:MAX_ANSWER_CHARS]
        text, length = _json_value(rest)
        yield Mark(key.start(), key.end() + length, text, enclosed=True, complete=length < len(rest))


def _json_value(rest: str) -> tuple[str, int]:
    try:
        value, length = json.JSONDecoder(strict=False).raw_decode(rest)
    except (ValueError, RecursionError):
        pass
    else:
        if _JSON_END.match(rest, length) or rest[length:].lstrip()[:1] in ("", "}"):
            if isinstance(value, str):
                return value or '""', length
            return rest[:length] if isinstance(value, float) else repr(value), length
    end = _JSON_END.search(rest)
    length = end.start() if end else len(rest)
    text = rest[:length].strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text, length
