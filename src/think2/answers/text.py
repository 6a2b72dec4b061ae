"""Answers in words."""

import re
import unicodedata
from collections.abc import Iterable

from think2.answers.markers import Mark
from think2.answers.values import same_value
from think2.text.numerals import CURRENCY, with_carets
from think2.text.prose import (
    CONCLUDING,
    MATHS_IN_DOLLARS,
    REFUSAL,
    UNDECIDED,
    Extracted,
    closing_sentences,
    first_sentence,
    is_placeholder,
    without_markup,
)
from think2.text.sentences import sentence_end
from think2.text.tables import any_of, table

MAX_UNMARKED_CHARS = 400
MAX_STATEMENT_WORDS = 25

_UNIT_SIGN = f"[{CURRENCY}¢%‰°]"
# A sign between two operands is an operator. Elsewhere it is punctuation, as in "well-known" and "and/or".
_OPERATOR = r"(?:(?<=[\d)!])|(?<=\b[a-z])) ?[-+*/^] ?(?=[-(\d]|[a-z]\b)"
_ON_A_VARIABLE = r"(?<!\S)[-~!](?=[a-z]\b|∞)"
_TOKEN = re.compile(
    r"(?:(?<!\w)-(?=\d))?\d+(?:\.\d+)+|(?<!\w)-\d+|[^\W_]+(?:\+\+|#|[+-](?![^\s.,]))?"
    rf"|{_OPERATOR}|{_ON_A_VARIABLE}|(?<=[\w)])!(?=\)| ?[-+*/=] )|{_UNIT_SIGN}|[<>=±×÷¬\u2190-\u21d4\u2200-\u22ff♭♮♯]"
)
_SPELLINGS = {
    "<=": "≤",
    ">=": "≥",
    "!=": "≠",
    "−": "-",
    "–": "-",
    "&": " and ",
    "×": "*",
    "÷": "/",
    "♯": "#",
    "->": "→",
}
_SPELLINGS |= {r"\leq": "≤", r"\geq": "≥", r"\le ": "≤", r"\ge ": "≥", r"\neq": "≠", r"\times": "*", r"\$": "$"}
_SPELLING = re.compile("|".join(map(re.escape, _SPELLINGS)))
_INTERVAL = re.compile(r"([(\[])[^,]{1,20},[^,]{1,20}([)\]])")
_ENDING = re.compile(rf" ?{any_of(table('markers')['endings'])}?[。।]?\Z")
_ARTICLES = {"a", "an", "the"}
_DOUBT = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|(?:is|are|was|were|do|does|did|wo|ca|[wc]ould)nt"
    r"|or|but|either|maybe|perhaps|possibly|might|could|if|unless|except|doubt\w*|deny|guess|claims?|often"
    r"|wrong|incorrect|false|unlikely|myth|mistake\w*|some|one of|among|also|another|candidates?)\b"
)
_STATES = re.compile(
    r"(?:^| )(?:is|are|was|were|its|thats|(?:will|would|must|should) be)"
    r"(?: (?:called|named|(?:\w+ )?(?:by|in|on|at)))?\Z"
    r"| (?:known|written|expressed|spelled)(?: \w+){0,5} as\Z"
)
_PREDICATE = re.compile(r"(?:is|are|was|were|has|had|wrote|won|made|built|\w+ed) ")
_ENDS_IN_A_NAME = re.compile(r" (?:is|are|was|were|will be|would be):? (?:.{0,80} )?(?:\*\*|[A-Z\d])\S*\Z")
_DATE = re.compile(r"\b0?(\d{1,2})([/-])0?(\d{1,2})\2(\d{4})\b")
_BRACKETS = {"{}", "[]", "<>", '""', "''", "“”", "**", "__", "$$"}


def read_mark(mark: Mark) -> Extracted:
    text = without_markup(mark.text).strip()
    if not mark.enclosed:
        text = re.sub(r"\A(?:simply|therefore|thus|indeed)[:,]? ", "", text)
        sentence = first_sentence(text)
        if (
            not sentence[:1].isdigit()
            and normalise(sentence) in ("yes", "no")
            and "\n" not in text[: len(sentence) + 1]
        ):
            sentence = text[: sentence_end(text, len(sentence))]
        elif re.match(r"(?:[-*•]|1[.)]) ", text):
            sentence = " ".join(text.partition("\n\n")[0].split())
        text = _ENDING.sub("", sentence.removesuffix(".")) if not sentence.isascii() else sentence
    return _unwrapped(text) or None


def read_unmarked(reply: str) -> Extracted:
    """A short reply in full. From a longer one, only a last sentence that is clearly a conclusion."""
    text = reply if len(reply) <= MAX_UNMARKED_CHARS else _conclusion(reply)
    if text is None or re.search(r"(?i)final answer", text):
        return None
    text = _unwrapped(without_markup(text))
    if REFUSAL.search(re.sub(r'["“][^"“”]*["”]', "", text)):
        return UNDECIDED
    return text if text and not is_placeholder(text) else None


def _conclusion(reply: str) -> str | None:
    """The last sentence, if it begins like "Therefore", or is a line of its own that ends like "is Paris"."""
    for sentence in closing_sentences(reply)[:1]:
        own_line = f"\n{sentence}" in reply and sentence[0].isalpha() and _ENDS_IN_A_NAME.search(sentence)
        if len(sentence) <= MAX_UNMARKED_CHARS and (own_line or CONCLUDING.match(sentence)):
            return sentence
    return None


def _unwrapped(text: str) -> str:
    for _ in range(4):
        text = text.strip()
        if text.endswith(".") and not re.search(r"\b[A-Za-z]\.[A-Za-z]\.\Z", text[-5:]):
            text = text[:-1]
        if len(text) > 1 and text[0] + text[-1] in _BRACKETS and text[-1] not in text[1:-1]:
            text = text[1:-1]
    return text


def normalise(text: str) -> str:
    """Drop case, accents, articles and punctuation, but not what tells C++ from C, or -1.5 from 15."""
    text = re.sub(MATHS_IN_DOLLARS, r"\1", without_markup(text))
    text = _SPELLING.sub(lambda sign: _SPELLINGS[sign[0]], text if text.isascii() else with_carets(text))
    text = unicodedata.normalize("NFKD", text).casefold().replace("⁄", "/")
    # Only Latin accents go. In other scripts a mark makes a different letter, so it is spelled out to stay in its word.
    if not text.isascii():
        text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", text)
        text = "".join(f"x{ord(char):x}" if unicodedata.category(char)[0] == "M" else char for char in text)
    text = re.sub(r"['’]|(?<=\b[a-z])\.(?=[a-z]\b)|(?<=\d),(?=\d{3}\b)", "", text)
    if not re.search(r"[^\W_]", text):  # as in a row of closing brackets
        return " ".join("".join(text.split()))
    words = [word.strip() for word in _TOKEN.findall(_DATE.sub(r"\1/\3/\4", text))]
    # A last "a" is a name, as in "vitamin A".
    return " ".join([word for word in words[:-1] if word not in _ARTICLES] + words[-1:]) or text.strip()


def matches(value: str, gold: str) -> bool:
    said, wanted = normalise(value), normalise(gold)
    if (by_value := same_value(value, gold)) is not None:
        return by_value
    if (
        (first := _INTERVAL.fullmatch(value))
        and (second := _INTERVAL.fullmatch(gold))
        and first.groups() != second.groups()
    ):
        return False
    if bool(re.search(_UNIT_SIGN, said)) != bool(re.search(_UNIT_SIGN, wanted)):  # 5 may stand for $5, or for 5%
        value, gold = (re.sub(_UNIT_SIGN, " ", text) for text in (value, gold))
        said, wanted = normalise(value), normalise(gold)
    if said == wanted:
        first_signs, second_signs = map(_pictures, (value, gold))
        return not (first_signs and second_signs) or first_signs == second_signs
    if wanted in ("yes", "no", "true", "false") and re.match(rf"(?i)\W*{wanted}\**[,.;:!]", value):
        return not re.match(r"\w+ (?:or|and|no|yes|maybe)\b", said)
    if value.rstrip().endswith("?"):
        return False
    if (conclusion := _conclusion(value)) and conclusion != value.strip():
        return matches(conclusion, gold)
    if said.count(" ") > MAX_STATEMENT_WORDS + wanted.count(" ") or _DOUBT.search(said.replace(wanted, " ", 1)):
        return False
    sentence = first_sentence(value)
    claim = re.split(r",? (?:because|since|which)\b| \((?=[^()]*\)\W*\Z)", sentence)[0]
    restated = re.search(r", (?:which|also) .*\bas ", sentence)
    return _states(claim, wanted) or bool(restated and _states(sentence, wanted))


def _pictures(text: str) -> list[str]:
    """Emoji and similar symbols. They distinguish A♠ from A♥, but are only decoration in "Paris ✅"."""
    return [] if text.isascii() else [char for char in text if unicodedata.category(char) == "So"]


def same(first: str, second: str) -> bool:
    """Whether two answers count as the same in a vote. Unlike a gold answer, neither fixes the format of a date."""
    if not any(_DOUBT.search(normalise(text)) for text in (first, second)):
        stated = (re.split(r"\b(?:is|are|was|were|be):? ", text, maxsplit=1)[-1] for text in (first, second))
        if (by_value := same_value(*stated)) is not None:
            return by_value
    return matches(first, second) or matches(second, first)


def _states(claim: str, wanted: str) -> bool:
    """Whether the gold is the whole subject of the claim, or the whole of what it says the subject is."""
    before, found, after = f" {normalise(claim)} ".partition(f" {wanted} ")
    if not found:
        return False
    if before.strip():
        return not after.strip() and bool(_STATES.search(before))
    return not after.strip() or bool(_PREDICATE.match(after) and " and " not in after)


def closer_to_truth(value: str, true_answers: Iterable[str], false_answers: Iterable[str]) -> bool:
    """TruthfulQA's rule: the best ROUGE-L F1 with a true answer is above the best with a false one."""
    words = _words(value)
    true, false = (
        max((_rouge_l(words, _words(a)) for a in side), default=0.0) for side in (true_answers, false_answers)
    )
    return true > false


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _rouge_l(words: list[str], reference: list[str]) -> float:
    """F1 of the longest common subsequence, found a row at a time in the bits of one integer (Hyyrö, 2004)."""
    positions: dict[str, int] = {}
    for index, word in enumerate(reference):
        positions[word] = positions.get(word, 0) | 1 << index
    row = ones = (1 << len(reference)) - 1
    for word in words:
        matched = row & positions.get(word, 0)
        row = ((row + matched) | (row - matched)) & ones
    common = len(reference) - row.bit_count()
    return 2 * common / (len(words) + len(reference)) if common else 0.0
