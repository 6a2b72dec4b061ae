"""Split text into words that compare equal across case, accents and width."""

import re
import unicodedata
from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

# The letters of scripts in which a word can end without a space:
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


_GRAMMAR = """a an the and or but nor so yet if then than as because while when where which who whom whose what why how
    that this these those there here it its they them their he him his she her we us our you your i me my is are was
    were be been being am do does did done have has had having will would shall should can could may might must of
    in on at to for from by with about into onto over under up down out off through during between within per via s
    t d ll re ve m also too very just such both each any some other another own same more most many much not no don
    doesn didn isn aren wasn weren won cannot"""
_DISCOURSE = """yes however therefore thus hence additionally furthermore moreover overall finally meanwhile despite
    although though according based given provided provide provides passage passages document documents source sources
    article text summary context mention mentions mentioned state states stated say says said note please answer
    question information include includes including included like well example g etc whereas"""
STOP_WORDS = frozenset(f"{_GRAMMAR} {_DISCOURSE}".split())
"""English words that carry no fact: grammar, and talk about the sources themselves."""

_STEM_LETTERS = 6
_LONGEST_WORD = 30


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    """The stem of a folded word, cut to its first few letters, which suits most inflected languages."""
    if word[0].isdigit():
        return word.replace(",", "")
    # A stemmer is stateful, so threads cannot share one.
    return str(EnglishStemmer().stemWord(word[:_LONGEST_WORD]))[:_STEM_LETTERS]


def content_stems(text: str) -> list[str]:
    return [stem(word) for word in folded_words(text) if word and word not in STOP_WORDS]
