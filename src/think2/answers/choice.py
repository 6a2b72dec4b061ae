"""Answers that pick one of several lettered options."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import TypeAlias

from think2.answers.markers import Mark
from think2.answers.text import normalise
from think2.errors import UsageError
from think2.text.prose import (
    ALTERNATIVE,
    CONCLUDING,
    MAX_STATEMENT_CHARS,
    NEGATION,
    REFUSAL,
    UNDECIDED,
    UNSPACED_ALTERNATIVE,
    Extracted,
    closing_sentences,
    first_sentence,
    without_markup,
)
from think2.text.tables import any_of, table
from think2.text.words import UNSPACED

Options: TypeAlias = Sequence[str] | Mapping[str, str]

_INTRO = (
    r"(?i:(?:(?:the |most )?(?:option|choice|letter|answer|likely|probably|clearly|still|therefore|indeed)[:,]? "
    rf"|{any_of(table('markers')['options'])} ?)*)"
)
_LEADING = re.compile(
    rf"[\s*_\"'“:,-]*{_INTRO}(?:[(\[{{<]+ ?{_INTRO}(?P<bracketed>[A-Za-z])(?= ?[)\]}}>]|[.:,] |,[A-Z]|\Z)"
    rf"|(?P<upper>[A-Z])(?![^\W{UNSPACED}]|['’+#]|[-.]\w)|(?P<lower>[a-z])(?=\)|[.*\"' ]*\Z))"
)
_FORMULA = re.compile(r" ?(?:[=<>≈^*×]|\\[a-z])| \+ |\(\w\)")
_FULL_WIDTH = str.maketrans("（）ＡＢＣＤＥ。，、：", "()ABCDE.,,:")
_AFTER_A_LETTER = re.compile(r" (?:because|since|as|is|and|or|for|which|with|based|given|seems|but)\b")
_SECOND = re.compile(
    rf"(?:(?:[^.;]{{0,60}}?(?:,? \(?{ALTERNATIVE} |(?:,? and|,) (?=\([A-Z]\) (?!is|was|does)))"
    rf"|[)\]]? ?(?:, (?:and )?|,|/|& |{any_of(table('units')['and'])} |; (?=[A-Z]\.?\Z)|(?<= )(?=[A-Z]\.?\Z))){_INTRO})"
    rf"(?:[(\[]([A-Z])[)\]]|([A-Z])(?=[.,:)\u3000-\u303f・{UNSPACED}]| (?:or|and|are)\b|\Z))"
)
_RULED_OUT = re.compile(r"[)\]]? is (?:wrong|incorrect|not correct)\.?\Z")
_MENTION = re.compile(r"(?<!\w)[(\[]([A-Z])[)\]]|\b(?i:option|choice|letter) ([A-Z])\b|(?<![\w(])([A-Z])\)")
_CLOSING_LETTER = re.compile(r"\b(?:is|be|choose|pick|select|with):? ([A-Z])(?:[.:] .{0,200}|\.?)\Z")
_LISTED = re.compile(r"\W*[A-Z][.):] (?!is\b)")
_VERDICT = re.compile(
    r"\b(?:correct|best|closest|right|answer|choose|pick|select|go with|most|match\w*|correspond\w*)\b", re.I
)
_REJECTION = re.compile(
    rf"\b(?:not|incorrect|wrong|neither|none|eliminat\w+|rule[ds]? out)\b|n['’]t\b|{NEGATION}", re.IGNORECASE
)


def by_letter(options: Options | None) -> dict[str, str]:
    if options is None:
        return {}
    if isinstance(options, Mapping):
        lettered = {str(key).strip().upper(): str(text) for key, text in options.items()}
        if len(lettered) < len(options) or not lettered.keys() <= set(ascii_uppercase):
            raise UsageError(f"The keys of options must be different letters, A to Z, not {list(options)[:26]}.")
        return lettered
    if isinstance(options, str | bytes) or not hasattr(options, "__len__"):
        raise UsageError('Give options as a list of texts, such as ["red", "blue"], or a mapping from letter to text.')
    if len(options) > len(ascii_uppercase):
        raise UsageError(f"There are {len(options)} options, but only 26 letters. Give at most 26.")
    return dict(zip(ascii_uppercase, map(str, options), strict=False))


def read_mark(mark: Mark, options: Mapping[str, str]) -> Extracted:
    line = _plain(mark.text[:MAX_STATEMENT_CHARS]).strip().partition("\n")[0]
    sentence = first_sentence(line)
    if reading := _leading(sentence, options) or _named(line, options) or _named(sentence, options):
        return reading
    if REFUSAL.search(sentence) or re.match(r"(?i)none|neither|either|both|(?:all|any\w*) (?:but|except)", sentence):
        return UNDECIDED
    return None if _REJECTION.match(sentence) else _mentioned(sentence, options)


def read_unmarked(reply: str, options: Mapping[str, str]) -> Extracted:
    """The option that the reply opens or closes with, or the only one that its conclusion names."""
    lines = [line.strip() for line in _plain(reply).splitlines() if line.strip()]
    listed = {_leading(line[:200], options) for line in lines[:200]} - {None}
    for index, raw in enumerate(closing_sentences(reply)):
        sentence = _plain(raw)
        if REFUSAL.search(sentence) or sentence.endswith("?") or "final answer is" in sentence.lower():
            return None
        if _REJECTION.search(sentence) or (len(listed) > 1 and _LISTED.match(sentence)):
            continue
        verdict = _VERDICT.search(sentence) and (index == 0 or _MENTION.search(sentence))
        concludes = verdict or CONCLUDING.match(sentence) or sentence == _plain(reply).strip()
        if concludes and (reading := _mentioned(sentence, options)):
            return reading
    for line in lines[-1:] + lines[:1]:
        reading = _leading(line[:MAX_STATEMENT_CHARS], options) or _named(line, options)
        alone = len(line) < 6 or _named(line, options) or _named(line[3:], options)
        if re.match(r"\(?[a-z]\) ", line) and not alone and len(reply) > 100:
            continue  # Part (a) of a worked solution.
        if reading and (len(listed) <= 1 or len(line) < 6) and (alone or not _REJECTION.search(first_sentence(line))):
            return reading
    return None


def _plain(text: str) -> str:
    if not text.isascii():
        text = re.sub(r"(?<=[A-Z)]) ?[和与と와과] ?(?=[A-Z(])", ", ", text.translate(_FULL_WIDTH))
        text = re.sub(rf" ?{UNSPACED_ALTERNATIVE} ?", " or ", text)
    return without_markup(text).replace("$", "").replace("\\ ", " ")


def _offered(letter: str, options: Mapping[str, str]) -> bool:
    return letter in options if options else letter != "X"


def _leading(text: str, options: Mapping[str, str]) -> Extracted:
    """The letter that the text starts with."""
    found = _LEADING.match(text)
    if found is None:
        return None
    letter, rest = found[found.lastgroup or 0].upper(), text[found.end() :]
    if found["upper"] in ("A", "I") and re.match(r" [a-z]", rest) and not _AFTER_A_LETTER.match(rest):
        # The article or the pronoun, unless that option's own text follows.
        return letter if _named(rest, options) == letter else None
    if found["upper"] and _FORMULA.match(rest):
        return letter if _named(rest.lstrip(" ="), options) == letter else None
    if _RULED_OUT.match(rest):
        return None
    second = _SECOND.match(rest)
    if second and (other := second[1] or second[2]) != letter and _offered(other, options):
        return letter if _named(rest, options) == letter else UNDECIDED
    return letter if _offered(letter, options) else None


def _named(text: str, options: Mapping[str, str]) -> str | None:
    """The letter of the option whose text this is."""
    if not options or len(text) > MAX_STATEMENT_CHARS:
        return None
    exact = next((letter for letter, option in options.items() if _plain(option) == text.strip(" .")), None)
    wanted = normalise(text)
    return exact or next((letter for letter, option in options.items() if wanted and normalise(option) == wanted), None)


def _mentioned(sentence: str, options: Mapping[str, str]) -> Extracted:
    """The one option that a sentence refers to, by letter or else by text."""
    sentence = re.split(r"(?<=\S),? (?:because|since|not|rather than)\b", sentence)[0]
    letters = {"".join(groups) for groups in _MENTION.findall(sentence)} | set(_CLOSING_LETTER.findall(sentence))
    letters = letters or {letter.upper() for letter in re.findall(r"(?<!\S)\(([a-z])\)", sentence)}
    letters = {letter for letter in letters if _offered(letter, options)}
    if not letters:
        words = f" {normalise(sentence)} "
        texts = {normalise(text): letter for letter, text in reversed(list(options.items()))}
        found = [text for text in texts if text and f" {text} " in words]
        letters = {texts[text] for text in found if not any(f" {text} " in f" {o} " for o in found if o != text)}
    if len(letters) > 1 or re.search(rf"\b[A-Z]\)?,? {ALTERNATIVE} \(?[A-Z]\b", sentence):
        return UNDECIDED
    return letters.pop() if letters else None


def gold_letter(gold: str, options: Mapping[str, str]) -> str | None:
    """The letter that a gold answer means. A letter wins over an option whose text is a letter."""
    bare = gold.strip().strip("()[].").upper()
    if len(bare) == 1 and bare in (options or ascii_uppercase):
        return bare
    if named := _named(gold, options):
        return named
    labelled = re.match(r"\(?([A-Z])[).:] ", gold.strip())
    return labelled[1] if labelled and _offered(labelled[1], options) else None


def matches(value: str, gold: str, options: Mapping[str, str]) -> bool:
    chosen, wanted = gold_letter(value, options), gold_letter(gold, options)
    if chosen is None or wanted is None:
        return False
    # Real data sets repeat an option's text now and then, and either copy is right.
    return chosen == wanted or bool(options and options[chosen] and options[chosen] == options[wanted])
