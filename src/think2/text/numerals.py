"""Parse the many ways to write a number."""

import re
import unicodedata
from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise

from think2.text.number_words import spelled_numbers
from think2.text.prose import MATHS_IN_DOLLARS, MAX_STATEMENT_CHARS, UNSPACED_ALTERNATIVE, without_markup
from think2.text.tables import WORD_END, WORD_START, any_of, spellings, table

_TABLE = table("numbers")
_POWERS = {word: int(power) for power, entry in _TABLE["scales"].items() for word in spellings(entry)}
_MYRIAD = rf"[{''.join(_TABLE['myriads'])}](?![米克瓦卡赫字分])"  # 千米 is a kilometre
CURRENCY = "$€£¥￥₹₩₽₺"
FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
"""A run of digits as it is written, whatever its value."""

NUMERAL = re.compile(
    rf"""(?=[-\d.{CURRENCY}nmUCAREм负負マ])
    (?P<sign>(?<![)%]){WORD_START}-|\bnegative[ ]|^{any_of(_TABLE["minus"])}[ ]|(?<!\d){any_of(_TABLE["negative"])})?
    (?:(?P<currency>(?:\b(?:US|CA?|AU?|R)(?=\$))?[{CURRENCY}]|\b(?:USD|EUR|CHF|Rs\.?))[ ]?(?P<inner_sign>-)?
      |{WORD_START}(?<!\.))
    (?:(?P<whole>\d{{1,9}})[ ](?=\d{{1,3}}/\d))?
    (?P<digits>[1-9]\d{{0,2}}(?:(?:,\d\d)*(?:,\d{{3}})+|(?:['’]\d{{3}})+)(?!\d)(?:\.\d+)?
      |[1-9]\d{{0,2}}(?:[ ]\d{{3}})+(?!\d)(?:[.,]\d+)?
      |[1-9]\d{{0,2}}(?:(?:\.\d{{3}})+,\d+|(?:\.\d{{3}}){{2,}})(?![.,]?\d)
      |(?<![(\[,])\d++,\d++(?![.,]\d|[)\]])
      |\d+(?:\.\d+)?|\.\d+)
    (?:(?:[eE]|[ ]?[×x*·][ ]?10\^[{{(]?)(?P<exponent>[-+]?\d{{1,3}})(?!\d)[}})]?
      |[ ]?/[ ]?(?P<denominator>\d+(?:\.\d+)?)(?![\d/])
      |(?P<myriads>[ ]?{_MYRIAD}(?:\d{{0,4}}{_MYRIAD}){{0,8}}(?:\d{{1,4}}(?![\d.]))?)
      |(?P<scale>(?:[ ](?i:{any_of(*_TABLE["scales"].values())})(?![\w-])){{1,2}})
      |(?P<letter>(?(currency)(?i:[ ]?(?:bn|mn|tr?n|cr)|mm|[kmbt])|(?:bn|k|[KMB](?=[ ](?!or\b)[a-z{CURRENCY}])))\b))?
    (?:[ ]?(?P<currency_after>[{CURRENCY}])(?![ ]?\d))?""",
    re.VERBOSE,
)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_MARK = re.compile(r"(?<![\d.,])(?:\d+|\d{1,3}(?:[.,]\d{3})+)([.,])(?:\d{1,2}|\d{4,})(?![.,]?\d)|\b0([.,])\d")
_GROUP_MARK = re.compile(r"\d([.,])\d{3}\1\d{3}")

_GLYPHS = {ord(glyph): f" {unicodedata.normalize('NFKC', glyph)}" for glyph in "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SYMBOLS = str.maketrans(
    {"−": "-", "‐": "-", "‑": "-", "－": "-", "⁄": "/", "\u00a0": " ", "\u202f": " ", "\u2009": " "}
    | {"٫": ".", "٬": ",", "．": "."}
)
_SUPERSCRIPTS = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_ALTERNATIVE_STARTS = "".join(word[0] for word in spellings(table("markers")["unspaced_alternatives"]))
# A rewrite is tried only on text that holds one of its cues.
_REWRITES = [
    (frozenset(cues), re.compile(pattern), replacement)
    for cues, pattern, replacement in [
        ("<\\", r"<<[^<>]*>>|\\(?:left|right|displaystyle|!)", ""),
        ("$", MATHS_IN_DOLLARS, r"\1"),
        (_ALTERNATIVE_STARTS, rf" ?{UNSPACED_ALTERNATIVE} ?", " or "),
        ("分", r"(\d+)分[之の](\d+)", r"\2/\1"),
        ("\\$", r"\\(?=[$%])|\$(?![ ]?-?\.?\d)(?<!\d\$)(?<!\d \$)", ""),
        ("^", r" ?\^\{?\\circ\}? ?", "°"),
        ("{\\", r"\{,\}|(?<=\d),?\\,(?=\d{3})", ","),
        ("\\~_", r"\\[,;: ]|\\q?quad|(?<=\d)~|(?<!\w)_+|_+(?!\w)", " "),
        ("\\", r"\\(?:times|cdot)", "×"),
        ("\\", r"\\div", "÷"),
        ("\\", r"\\approx", "≈"),
        ("\\", r"\\[dt]?frac(?:\{-([\d.,]+)\}\{([\d.]+)\})", r"-\1/\2"),
        ("\\", r"(?<=\d)(?=\\[dt]?frac)", " "),
        ("\\", r"\\[dt]?frac(?:\{([\d.,]+)\}|(\d))(?:\{([\d.]+)\}|(\d))", r"\1\2/\3\4"),
        ("–", r"(?<![\w)])–(?=[$\d])", "-"),
    ]
]
_MARKUP = re.compile(r"[\\$<_~^*`{]")
"""ASCII text with none of these has nothing to rewrite."""
_DOZEN = re.compile(r"[ -]dozens?\b", re.IGNORECASE)
_EXACT = Context(prec=10_000)


def plain_numerals(text: str) -> str:
    """Rewrite LaTeX and typography so that `NUMERAL` finds each number."""
    if not text.isascii() or _MARKUP.search(text):
        text = without_markup(text.replace("\\text{", " \\text{"))
        if not text.isascii():
            text = with_carets(text, after=r"[\d)]")
        present = set(text)
        for cues, pattern, replacement in _REWRITES:
            if not cues.isdisjoint(present):
                text = pattern.sub(replacement, text)
        if not text.isascii():
            text = plain_signs(text.translate(_GLYPHS))
    text = " ".join(text.split())
    # Beside digits, a word such as "one" is seldom the answer.
    return text if FIGURE.search(text) else _in_digits(text)


def plain_signs(text: str) -> str:
    """The text with ASCII digits, minus signs and separators. Character positions do not change."""
    return text if text.isascii() else _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text).translate(_SYMBOLS)


def with_carets(text: str, after: str = ".") -> str:
    """Write 10⁻¹⁹ as 10^-19, where the power follows the given pattern."""
    return re.sub(f"(?<={after})[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda power: f"^{power[0].translate(_SUPERSCRIPTS)}", text)


def _in_digits(text: str) -> str:
    found = list(spelled_numbers(text))
    # "nineteen eighty-four" is neither 19 nor 84.
    joined = {each for pair in pairwise(found) if pair[1].start - pair[0].end == 1 for each in pair}
    is_pronoun = len(text) > 12 and not text.endswith(("is one", "is one."))
    parts, position = [], 0
    for each in found:
        if each not in joined and not (each.value == 1 and is_pronoun):
            dozen = _DOZEN.match(text, each.end)
            parts += [text[position : each.start], str(each.value * (12 if dozen else 1))]
            position = dozen.end() if dozen else each.end
    return "".join(parts) + text[position:]


def decimal_mark(text: str) -> str | None:
    """The text's decimal mark, "." or ",", inferred from its numbers and its language. `None` if unclear."""
    text = text[-MAX_STATEMENT_CHARS:].replace("{,}", ",")
    foreign, either = (
        re.search(rf"(?i){WORD_START}{any_of(_TABLE[name])}{WORD_END}", text)
        for name in ("decimal_comma", "both_separators")
    )
    if not (foreign or either):
        return "."
    marks = marks_shown(text)
    return marks.pop() if len(marks) == 1 else "," if foreign and not marks else None


def marks_shown(text: str) -> set[str]:
    """The decimal marks that the text's numbers unambiguously use."""
    marks = {first or second for first, second in _DECIMAL_MARK.findall(text)}
    return marks | {"." if group == "," else "," for group in _GROUP_MARK.findall(text)}


def is_ambiguous(numeral: re.Match[str]) -> bool:
    """Whether the numeral is like 2,340, whose value depends on the language."""
    return _AMBIGUOUS.fullmatch(numeral["digits"]) is not None


def has_decimal_comma(numeral: re.Match[str], mark: str | None = ".") -> bool:
    """True if the numeral uses a comma as its decimal mark, so that any points are thousands separators."""
    digits = numeral["digits"]
    if is_ambiguous(numeral):
        return "," not in digits if digits.endswith("000") and mark != "." else mark == ","  # 1,000 is never 1
    return digits.count(".") > 1 or (digits.count(",") == 1 and digits.rfind(",") > digits.rfind("."))


def _decimal(numeral: re.Match[str], mark: str | None) -> Decimal:
    """The numeral without its sign or denominator. Its exponent is that of the last digit written."""
    if not (digits := numeral["digits"]).isdigit():
        digits = re.sub("['’ ]", "", digits)
        comma = has_decimal_comma(numeral, mark)
        digits = digits.replace(".", "").replace(",", ".") if comma else digits.replace(",", "")
    value = Decimal(digits)
    if numeral.end("digits") == numeral.end():
        return value
    if numeral["myriads"]:
        return _in_myriads(value, numeral["myriads"].strip())
    scale = (numeral["scale"] or "").lower().strip()
    power = _POWERS.get(scale) or sum(_POWERS.get(word, 0) for word in scale.split())
    power += _TABLE["letters"].get((numeral["letter"] or "").strip().lower(), 0)
    return value.scaleb(int(numeral["exponent"] or power), _EXACT)


def _in_myriads(first: Decimal, rest: str) -> Decimal:
    """The value of a chain such as 1億2千万: each character multiplies all the smaller terms before it."""
    terms = [first]
    for token in re.findall(r"\d+|.", rest):
        if token.isdigit():
            terms.append(Decimal(token))
            continue
        power, group = _TABLE["myriads"][token], terms.pop()
        while terms and terms[-1] < 10**power:
            group += terms.pop()
        terms.append(group.scaleb(power))
    if len(terms) > 1 and rest[-2:-1] in _TABLE["myriads"] and rest[-1].isdigit():  # 3万5 is 35,000
        terms[-1] = terms[-1].scaleb(_TABLE["myriads"][rest[-2]] - 1)
    return sum(terms[1:], terms[0])


def value_of(numeral: re.Match[str], mark: str | None = ".") -> str:
    """The number in its plainest spelling: `1250`, `-0.5` or `3/4`. The decimal `mark` says what 2,340 means."""
    value, suffix = _decimal(numeral, mark), ""
    if numeral["denominator"]:
        denominator = Decimal(numeral["denominator"])
        value = _EXACT.fma(Decimal(numeral["whole"] or 0), denominator, value)
        suffix = f"/{denominator.normalize(_EXACT):f}"
    sign = "-" if (numeral["sign"] or numeral["inner_sign"]) and value else ""
    return f"{sign}{value.normalize(_EXACT):f}{suffix}"


def amount_of(numeral: re.Match[str], mark: str | None = ".") -> Fraction | None:
    top, _, bottom = value_of(numeral, mark).partition("/")
    if not bottom:
        return Fraction(Decimal(top))
    return None if bottom == "0" else Fraction(Decimal(top)) / Fraction(Decimal(bottom))


def last_place(numeral: re.Match[str], mark: str | None = ".") -> Fraction:
    """The place value of the last written digit: 0.01 for 4.20, and 0 for a fraction, which is exact."""
    return Fraction(0) if numeral["denominator"] else Fraction(10) ** int(_decimal(numeral, mark).as_tuple().exponent)


def in_decimals(amount: Fraction, places: int = 6) -> str:
    """The amount as a decimal: exact if it ends within 30 places, otherwise rounded (to more places if small)."""
    value = _EXACT.divide(Decimal(amount.numerator), Decimal(amount.denominator))
    if 10**30 % amount.denominator:
        value = value.quantize(Decimal(1).scaleb(min(0, value.adjusted() + 1) - places), context=_EXACT)
    return f"{value.normalize(_EXACT):f}"
