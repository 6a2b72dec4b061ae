"""Split text into words that compare equal across case, accents and width."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# Thai, Lao, Myanmar, Khmer, kana, Chinese, and Korean, which joins its particles to the word.
UNSPACED = r"\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uff66-\uff9f"  # noqa: E501
# `\w` leaves out combining marks, which Indic, Arabic and Hebrew words are full of.
_MARKS = r"\u00ad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0a01-\u0de3"
_LETTER = rf"[^\W\d_{UNSPACED}]"
WORD = re.compile(rf"{_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*|\d+(?:[.,]\d+)*|[{UNSPACED}]")
"""A run of letters, a run of digits, or one character of a script that is written without spaces."""

_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENTS = re.compile(r"[\u00ad\u0300-\u036f\u05b0-\u05bd\u064b-\u065f]")


@lru_cache(maxsize=1 << 15)
def _fold_unicode(word: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", word.casefold()))
    return "".join(str(int(c)) if c.isdecimal() else c for c in unicodedata.normalize("NFC", bare) if c != " ")


def fold(word: str) -> str:
    """The word in lower case, without accents, and with ASCII digits."""
    return word.lower() if word.isascii() else _fold_unicode(word)


def folded_words(text: str) -> list[str]:
    return [fold(word) for word in WORD.findall(text)]


def is_unspaced(text: str) -> bool:
    """Whether the text starts with a character of a script that is written without spaces."""
    return _IS_UNSPACED.match(text) is not None


_GRAMMAR = {
    "en": """a an the and or but nor so yet if then than as because while when where which who whom whose what why how
        that this these those there here it its they them their he him his she her we us our you your i me my is are was
        were be been being am do does did done have has had having will would shall should can could may might must of
        in on at to for from by with about into onto over under up down out off through during between within per via s
        t d ll re ve m also too very just such both each any some other another own same more most many much not no don
        doesn didn isn aren wasn weren won cannot""",
    "de": "der die das den dem des ein eine einen einer und oder ist sind wird werden zu von mit für auf im sie nicht",
    "fr": "le la les un une du de des et ou est sont pour dans sur par vous votre au aux que qui l ne pas",
    "es": "el la los las un una de y o es son para en con por su sus se del al que",
    "it": "il lo la le gli di del della un una è e che per con non sono",
    "pt": "os um uma de do da em é e que para com não são",
    "nl": "de het een van en is zijn voor met niet u uw",
    "ru": "и в на с по не что",
    "zh": "的 了 是 在 和 您 你 我 们 可 以",
    "ja": "は が を に の で と す ま し て た い る れ",
}
_GRAMMAR_WORDS = {language: frozenset(folded_words(words)) for language, words in _GRAMMAR.items()}
_DISCOURSE = """yes however therefore thus hence additionally furthermore moreover overall finally meanwhile despite
    although though according based given provided provide provides passage passages document documents source sources
    article text summary context mention mentions mentioned state states stated say says said note please answer
    question information include includes including included like well example g etc whereas"""
STOP_WORDS = frozenset(_DISCOURSE.split()).union(*_GRAMMAR_WORDS.values())
"""Words that carry no fact: grammar, and talk about the sources themselves."""

_ENDING = re.compile(r"(?<=...)(?:i?e[sd]|ings?|ly|ys|(?<!s)s|[ey])\Z")
_STEM_LETTERS = 6


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    """What the forms of a folded word share. Keeping only the first letters suits most languages that inflect."""
    if word[0].isdigit():
        return word.replace(",", "")
    bare = _ENDING.sub("", word)
    return (bare[:-1] if len(bare) > 3 and bare[-1] == bare[-2] else bare)[:_STEM_LETTERS]


def content_stems(text: str) -> list[str]:
    return [stem(word) for word in folded_words(text) if word and word not in STOP_WORDS]


def language_of(words: Sequence[str]) -> str | None:
    """The language whose grammar words are clearly the most frequent among these folded words, if there is one."""
    counts = sorted((sum(map(known.__contains__, words)), name) for name, known in _GRAMMAR_WORDS.items())
    (second, _), (first, name) = counts[-2:]
    return name if first > second and first >= max(2, len(words) / 20) else None
