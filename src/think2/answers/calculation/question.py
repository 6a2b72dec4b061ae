"""Compute the answer to a question that is a calculation. The result is treated as proof, so any doubt gives `None`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from think2.answers.calculation import arithmetic, dates
from think2.answers.calculation.language import Language, closing_words, conventions, languages
from think2.answers.calculation.result import Calculation, NumberResult
from think2.text import units
from think2.text.numerals import plain_numerals
from think2.text.sentences import iter_sentence_spans
from think2.text.words import WORD

MAX_QUESTION_CHARS = 300
MAX_WORDS = 18
MAX_EARLIER_CHARS = 4000

_WORD = re.compile(r"[^\W\d]+")
# Needs four letters before the stop, since three may be an abbreviated unit or month.
_NEXT_SENTENCE = re.compile(r"[a-z]{4}[.?!] ([A-Z][a-z]*+) ")
_MAY_BE_SIGN = re.compile(r"[^\w\s.,?'$]|\d ?[xX]")
_TYPOGRAPHY = str.maketrans("’？（）＋＝％＊／，：", "'?()+=%*/,:")


def calculate(question: str, earlier: str = "") -> Calculation | None:
    """The result, if the whole question is arithmetic, a percentage, a unit conversion or date arithmetic.

    `earlier` is what the user has said before, which may give the question another meaning.
    """
    found = _calculate(question) if len(question) <= MAX_QUESTION_CHARS else None
    return None if found and earlier and _depends_on(earlier, question, found) else found


def _depends_on(earlier: str, question: str, found: Calculation) -> bool:
    half = MAX_EARLIER_CHARS // 2
    earlier = earlier if len(earlier) <= MAX_EARLIER_CHARS else f"{earlier[:half]}\n{earlier[-half:]}"
    # "minus 8 plus 3" continues from the previous result.
    goes_on = any(re.match(r"\s*[-−–](?!\d)", language.in_signs(question)) for language in languages())
    # The user may have redefined a unit: "A day is 8 hours."
    is_conversion = isinstance(found, NumberResult) and found.converted
    sentences = (earlier[start:end] for start, end in iter_sentence_spans(earlier))
    statements = (said for said in sentences if not (said.endswith("?") or calculate(said)))
    defines = is_conversion and any(units.named_in(question) <= units.named_in(said) for said in statements)
    return goes_on or defines or conventions().search(earlier) is not None


@lru_cache(maxsize=1024)  # planning, the monitors and delivery all call it
def _calculate(question: str) -> Calculation | None:
    if len(_WORD.findall(question)) > MAX_WORDS:
        return None
    # Only a closing phrase, such as "Show your work", may be a sentence of its own.
    if (later := _NEXT_SENTENCE.search(question)) and later[1].lower() not in closing_words():
        return None
    question = re.sub(r"(?<=[\d)]) ?\*\* ?(?=[-\d(])", "^", question)  # Python's power is not bold type
    text = plain_numerals(re.sub(r"(?<=\d)!(?= ?[?.=])", " factorial", question)).translate(_TYPOGRAPHY)
    if not re.search(r"\d", text):
        return None
    words, has_sign = set(WORD.findall(text.lower())), _MAY_BE_SIGN.search(text)
    possible = (language for language in languages() if has_sign or not language.cues.isdisjoint(words))
    return next(filter(None, (found for language in possible for found in _readings(text, language))), None)


def _readings(text: str, language: Language) -> Iterator[Calculation | None]:
    for core, commanded in language.cores(text):
        signed = language.in_signs(core)
        yield arithmetic.expression(core, signed, language, commanded=commanded)
        for name, parts in language.matches(signed):
            yield (dates.form if "d" in parts else arithmetic.form)(name, parts, core, language)
