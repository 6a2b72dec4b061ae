"""Answers that are one number.

Two may differ by a millionth, and by less when the gold is under 0.1. A gold is written with a decimal point.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from think2.answers.markers import Mark
from think2.text.numerals import CURRENCY, NUMERAL, amount_of, plain_numerals, value_of
from think2.text.prose import (
    ALTERNATIVE,
    CONCLUDING,
    MAX_STATEMENT_CHARS,
    NEGATION,
    REFUSAL,
    UNDECIDED,
    Extracted,
    closing_sentences,
    first_sentence,
    overruns,
)
from think2.text.quantities import Quantity, quantity_at
from think2.text.tables import WORD_START, any_of, table

Located: TypeAlias = Quantity | Extracted
"""A quantity, or the text of an expression that was left unevaluated."""

_ROUNDING_ERROR = Fraction(1, 10**6)

_WHOLE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,14})\.?\s*")
_OPENING = re.compile(
    r"(?:[\s{\[(<\"'“*_~≈=:,]|(?:about|approximately|around|roughly|exactly|indeed|still|actually|just|only|therefore"
    r"|thus|equal to|simply|now)\b)*",
    re.IGNORECASE,
)
_OPERATOR = r"(?:[-+*/^×÷·]|x(?=\s?\d))"
_CONTINUES = re.compile(
    rf"[\s)]*{_OPERATOR}[\s({{]*-?[{CURRENCY}]?[\d\\.]|\s?(?:\\(?:sqrt|pi|frac|log|ln)|[√π²³^])|[:.,/'’_]\d"
    r"|[abeinxyzKMB]\b|[eE][-+]?\d|(?<=0)[bo]\d|\.?\\(?:overline|bar|dot)\b|\.?\(\d+\)|[₀-₉\u0300-\u036f‰]|_\{"
    r"|[ -](?:thirds?|halves|(?:four|fif|six|seven|eigh|nin|ten|twelf|\w+(?:teen|tie|dred|sand|illion))ths)\b"
    r"(?![ -]grade)|[ -]quarters? of an?\b| grand\b(?! [a-z])"
    r"| (?:squared|cubed|factorial|pi|to the power)\b| (?:point|plus|minus|times|divided by|mod) \d"
)
_CONTINUES_A_SCALE = re.compile(rf"{_CONTINUES.pattern}|,? (?:and )?\d+ (?:thousand|hundred)| \d")
_SHORT_COMMA = re.compile(r"[1-9]\d*,(?:\d\d?|\d{4,})")
_INSIDE = re.compile(
    r"(?:\^\{?|sqrt[{(]?|[√∛∜]|\}\{|frac\{|/|(?:^|[ =])-\(-?"
    r"|(?:\b(?:log|ln|sin|cos|tan|exp)|\b(?:square|cube) root of"
    r"|[±∓≤≥≠]|\\(?:pm|[lgn]eq?)|\b[a-z] ?(?:[<>]=?|!=))[ (]?)\Z"
)
"""Matches text that makes the following number part of an expression, or only a bound."""
_EQUALS = re.compile(r"(?<![<>!])[=≈≡]")
_EQUALS_IN_WORDS = re.compile(
    rf"{WORD_START}{any_of(table('numbers')['equals'])} ?(?:{any_of(table('numbers')['approximately'])} ?)?\Z"
)
_NEW_CLAUSE = re.compile(r"[,;:] |\b(?:if|when|and|but|so|that|which|who|because|since|as|where|while|given)\b")
_REASON = re.compile(r" (?:because|since|given that|assuming)\b")
_REMARK = re.compile(r" (?:because|since|as|which|given|where|assuming|i\.e)\b|;|: | [—–] ")
_PARENTHESIS = re.compile(r"(?<=\s)\((?!or\b)(?=[^()]*(?:[A-Za-z]{2}|=))[^()]*\)")
_CHOICE = re.compile(rf"[%}}\])]?(?: [a-z]+){{0,2}}[ ,(]+{ALTERNATIVE} (?:about )?", re.IGNORECASE)
_LIST = re.compile(r"%?(?:, (?:and )?| and | to | bis |[–〜～])")
_NEGATED = re.compile(
    r"(?:\bnot|n't|\bnever|(?:\bis|^) ?\bbetween(?: \S+ and)?|\b(?:might|may|could) be"
    r"|\b(?:more|less|greater|fewer) than|\binstead of) \Z"
    rf"|{NEGATION} ?\Z"
)
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|for|after|over|per|the|these|those|all|with|at|from|on|within|during|every|each|across|among|than|of"
    r"|if|when|his|her|their|a|an|first|last|next|day|week|year|step|and|by)\s\Z",
    re.IGNORECASE,
)
_RESULT = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals|lasts? for|(?:total|profit|average|cost|loss|sum|maximum|minimum|speed) of)|:)"
    r"\s(?:(?:about|approximately|exactly|only) )?\Z"
)
_WORKING = re.compile(
    r"\W*(?:let(?:['’]s| us| me)|first|next|step \d|(?:now,? )?(?:we|I) (?:need|must|will|should)|maybe|perhaps)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Sentence:
    text: str
    numerals: list[re.Match[str]]
    reply: str

    @classmethod
    def of(cls, raw: str, reply: str = "") -> "_Sentence":
        text = plain_numerals(raw)
        # Numbers in a parenthesis are a side note, unless there are no others.
        if NUMERAL.search(outside := " ".join(_PARENTHESIS.sub("", text).split())):
            text = outside
        return cls(text, list(NUMERAL.finditer(text)), reply)

    def before(self, numeral: re.Match[str]) -> str:
        return self.text[max(0, numeral.start() - 40) : numeral.start()]

    def opens_with(self, numeral: re.Match[str], position: int = 0) -> bool:
        return _OPENING.fullmatch(self.text, position, numeral.start()) is not None

    def restates_a_calculation(self) -> bool:
        """Whether it opens with an operand and not the result, as "17.5% of 200 is 35" does."""
        for numeral in self.numerals[1:]:
            if equals := _EQUALS_IN_WORDS.search(self.text, self.numerals[0].end(), numeral.start()):
                return not _NEW_CLAUSE.search(self.text, self.numerals[0].end(), equals.start())
        return False

    def _is_a_pair(self, numeral: re.Match[str]) -> bool:
        """In English, "2,3" with no unit is two numbers."""
        if not _SHORT_COMMA.fullmatch(numeral["digits"]) or not re.search(r"(?i)\b(?:the|answer)\b", self.reply):
            return False
        quantity = quantity_at([numeral], 0)
        return not (quantity and quantity.unit)

    def commit(self, numeral: re.Match[str]) -> Located:
        """The numeral's quantity. `UNDECIDED` if negated or one of several; the text if part of an expression."""
        goes_on = (_CONTINUES_A_SCALE if numeral["scale"] else _CONTINUES).match(self.text, numeral.end())
        if goes_on or _INSIDE.search(self.before(numeral)) or self._is_a_pair(numeral):
            return self.text.strip(" .")
        index = self.numerals.index(numeral)
        for left, right in zip(
            self.numerals[max(0, index - 1) : index + 1], self.numerals[max(1, index) :], strict=False
        ):
            between = self.text[left.end() : right.start()]
            listed = _LIST.fullmatch(between) and left is numeral and self.opens_with(left)
            listed = listed and not re.match(r" (?:\w+ )?(?:is|are|was|were|remain)\b", self.text[right.end() :])
            if (listed or _CHOICE.fullmatch(between)) and not _restated(left, right):
                return UNDECIDED
        return UNDECIDED if _NEGATED.search(self.before(numeral)) else quantity_at(self.numerals, index, self.reply)


def _restated(left: re.Match[str], right: re.Match[str]) -> bool:
    """Whether "a or b" gives one quantity twice: 1/2 or 0.5, 0.25 or 25%, 90 minutes or 1.5 hours."""
    first, second = parse(value_of(left)), parse(value_of(right))
    if first is None or second is None:
        return False
    units = [re.match(r"%| (?!or\b)[a-z]+|", n.string[n.end() : n.end() + 20]) for n in (left, right)]
    first_unit, second_unit = (unit[0].rstrip("s") if unit else "" for unit in units)
    if "%" in (first_unit, second_unit) and (first * 100 == second or second * 100 == first):
        return True
    if bool(left["denominator"]) != bool(right["denominator"]) and abs(first - second) < Fraction(1, 100):
        return True
    return first == second or (bool(first_unit and second_unit) and first_unit != second_unit)


def read_mark(mark: Mark, reply: str) -> Extracted:
    return _bare(locate_mark(mark, reply))


def read_unmarked(reply: str) -> Extracted:
    return _bare(locate_unmarked(reply))


def _bare(found: Located) -> Extracted:
    return found.value if isinstance(found, Quantity) else found


def locate_mark(mark: Mark, reply: str) -> Located:
    if whole := _WHOLE_NUMBER.fullmatch(mark.text):  # most answers, which need none of the rules below
        return Quantity(whole[1], None, whole[1], amount=Fraction(int(whole[1])), last_place=Fraction(1))
    text = mark.text[:MAX_STATEMENT_CHARS]
    if overruns(mark.text) or (mark.enclosed and len(mark.text) > len(text) and "\n" not in text):
        return UNDECIDED
    if mark.enclosed and "\n" in text.strip():
        return locate_unmarked(mark.text)
    raw = text if mark.enclosed else first_sentence(re.sub(r"\A(?:\\\[|\$\$|```\w*\n)\s*", "", text))
    sentence = _Sentence.of(raw, reply)
    opens = bool(sentence.numerals) and sentence.opens_with(sentence.numerals[0])
    if not opens and REFUSAL.search(raw):
        return UNDECIDED
    if mark.labelled and (raw.endswith(":") or (not mark.final and _heads_a_solution(raw, mark.text))):
        return locate_unmarked(mark.text)
    if not opens and not (mark.final or mark.labelled or re.match(r"\W*\w[\w +]{0,8}=", sentence.text)):
        return None
    return _stated(sentence, raw, marked=True)


def _heads_a_solution(opening: str, text: str) -> bool:
    """Whether "Answer:" introduces the working rather than the result."""
    if len(text.strip()) <= len(opening):
        return False
    if _WORKING.match(opening) or re.match(r"1[.)] .*\n+2[.)] ", text):
        return True
    concluded = any(CONCLUDING.match(sentence) for sentence in closing_sentences(text)[:1])
    return opening.count(" ") > 3 and (concluded or "=" in opening)


def locate_unmarked(reply: str) -> Located:
    """The number in the concluding sentence, or one that stands alone on the first line."""
    line = reply.lstrip().partition("\n")[0]
    short = len(line) <= 100 or (len(line) <= MAX_STATEMENT_CHARS and not re.search("[a-z]{3}", line))
    if short and (alone := NUMERAL.fullmatch(plain_numerals(line).strip(" ."))):
        rest = reply.strip().partition("\n")[2].strip()
        if not rest or rest[0].isalpha() or rest.startswith("**"):
            return quantity_at([alone], 0, reply)
    for index, raw in enumerate(closing_sentences(reply)):
        if REFUSAL.search(raw) or raw.endswith(("?", ":")) or re.search(r"final answer is", raw, re.IGNORECASE):
            return None
        unlisted = re.sub(r"^(?:\d{1,2}[.)]|[-•])(?: |\Z)(?=\D|\Z)", "", raw) if len(reply) > 9 else raw
        sentence = _Sentence.of(unlisted, reply)
        if _WORKING.match(raw) and "=" not in raw:
            return None
        if sentence.numerals and (index == 0 or CONCLUDING.match(raw) or "**" in raw):
            return _stated(sentence, raw, marked=sentence.text == plain_numerals(reply[:200]))
    return None


def _stated(sentence: _Sentence, raw: str, *, marked: bool) -> Located:
    """The number that a sentence is about."""
    if not sentence.numerals:
        return None
    first = sentence.numerals[0]
    opens = marked and sentence.opens_with(first) and not sentence.restates_a_calculation()
    reason = (_REMARK if opens else _REASON).search(sentence.text, first.end())
    end = reason.start() if reason else len(sentence.text)
    for equals in reversed(list(_EQUALS.finditer(sentence.text, 0, end))):
        result = next((n for n in sentence.numerals if n.start() >= equals.end()), None)
        if result and sentence.opens_with(result, equals.end()):
            return sentence.commit(result)
    if opens:
        return sentence.commit(first)
    bold = {value_of(n) for span in raw.split("**")[1::2] for n in _Sentence.of(span).numerals}
    candidates = [n for n in sentence.numerals if n.start() < end and not _NEGATED.search(sentence.before(n))]
    candidates = [n for n in candidates if value_of(n) in bold] or candidates
    candidates = [n for n in candidates if not re.match("-[a-z]", sentence.text[n.end() :])]
    candidates = [n for n in candidates if not re.match("st|nd|rd|th", sentence.text[n.end() :])] or candidates
    if not candidates:
        return UNDECIDED
    if results := [n for n in candidates if any(r.search(sentence.before(n)) for r in (_RESULT, _EQUALS_IN_WORDS))]:
        return sentence.commit(results[-1])
    main = [n for n in candidates if not _CIRCUMSTANCE.search(sentence.before(n))]
    return sentence.commit((main or candidates)[-1 if main else 0])


def parse(text: str) -> Fraction | None:
    """The value of a text that is one number, perhaps with a currency sign or a unit."""
    if len(text) > MAX_STATEMENT_CHARS:
        return None
    if text.isascii() and text.isdigit():  # most values, which need none of the rewriting
        return Fraction(int(text))
    plain = plain_numerals(text).strip()
    numeral = NUMERAL.match(plain)
    if numeral is None or not re.fullmatch(r" ?[%°]?(?: [^\W\d]+(?:/[^\W\d]+)?){0,3}\.?", plain[numeral.end() :]):
        return None
    # With no sentence around it, "1,5" may as well be two numbers.
    unclear = _SHORT_COMMA.fullmatch(numeral["digits"]) or _CONTINUES.match(plain, numeral.end())
    return None if unclear else amount_of(numeral)


def close(value: Fraction, gold: Fraction, tolerance: float | None = None) -> bool:
    if value == gold:
        return True
    if tolerance is not None:
        return abs(value - gold) <= Fraction(str(tolerance))
    # Six digits of a repeating decimal will do, but 10000001 is not 10000000, nor is 1000000.01 the same as 1000000.02.
    return abs(value - gold) <= _ROUNDING_ERROR * min(Fraction(1), abs(gold) * 10)


def matches(value: str, gold: str, tolerance: float | None = None) -> bool:
    first, second = parse(value), parse(gold)
    return value == gold if first is None or second is None else close(first, second, tolerance)
