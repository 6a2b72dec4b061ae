"""Read a judge's verdicts, and confirm its quotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from think2.checks.screen.passages import Passages
from think2.checks.screen.report import is_translation
from think2.checks.screen.statements import Statement
from think2.text.words import content_stems

Verdict = Literal["supported", "contradicted", "absent"]


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict | None
    """`None` if the judge gave none, or gave one with a quote that could not be confirmed."""
    quote: str | None = None
    """The source's own words."""


_FEWEST_STEMS = 3
_QUESTION_WORDS = 60
_FEWEST_SHARED = {"supported": 1, "contradicted": 2}
_ELLIPSIS = re.compile(r"\.\.\.|…|[\"“”]")
_TAG = re.compile(r"<(?=\s*/?\s*(?:document|statements|think)\b|\|)", re.IGNORECASE)
_LINE = re.compile(r"^\W{0,4}(?:statement )?(\d{1,3})[.):]\**(.*)", re.IGNORECASE | re.MULTILINE)
_QUOTE = re.compile(r'["“„«「](.*)["”“»」]')
_VERDICT = re.compile(r"\b(not |un|partly |partially )?(supported|contradicted|absent)\b", re.IGNORECASE)


def as_data(text: str) -> str:
    """The text, unable to close the tags around it in the judge's prompt."""
    return _TAG.sub("‹", text)


def put_to_judge(statements: Sequence[Statement], question: str) -> list[str]:
    """Each statement on one line. An opening `Yes.` or `14 days.` means nothing without the question."""
    texts = [" ".join(each.text.split()) for each in statements]
    if texts and len(set(content_stems(texts[0]))) < _FEWEST_STEMS:
        texts[0] = " ".join([*question.split()[-_QUESTION_WORDS:], texts[0]])
    return texts


def numbered(texts: Sequence[str]) -> str:
    return "\n".join(f"{number}. {as_data(text)}" for number, text in enumerate(texts, 1))


def read_judgements(reply: str, texts: Sequence[str], passages: Passages) -> list[Judgement]:
    """One for each text. Support and contradiction count only with a quote that is real and to the point."""
    lines: dict[int, str] = {}
    for line in _LINE.finditer(reply):
        lines.setdefault(int(line[1]), line[2])
    return [_judgement(lines.get(number, ""), text, passages) for number, text in enumerate(texts, 1)]


def _judgement(line: str, text: str, passages: Passages) -> Judgement:
    quotation = _QUOTE.search(line)
    # A verdict inside the quotation marks is the source's word, not the judge's.
    verdicts = _VERDICT.findall(line.replace(quotation[0], " ") if quotation else line)
    if not verdicts:
        return Judgement(None)
    qualifier, word = verdicts[-1]
    verdict = "absent" if qualifier else cast(Verdict, word.lower())
    if verdict == "absent":
        return Judgement(verdict)
    quoted = _confirmed(quotation[1] if quotation else "", passages)
    if quoted is None:
        return Judgement(None)
    stems = set(content_stems(text))
    shared = len(stems.intersection(content_stems(quoted)))
    if shared < min(_FEWEST_SHARED[verdict], len(stems) / 2) and not is_translation(text, passages):
        return Judgement(None)
    return Judgement(verdict, quoted)


def _confirmed(quote: str, passages: Passages) -> str | None:
    """The sentences in which the quote stands, word for word but for case, punctuation and an ellipsis."""
    parts = [part for part in _ELLIPSIS.split(quote) if content_stems(part)]
    spans = [span for part in parts if (span := passages.index.locate_words(part))]
    if not spans or len(spans) < len(parts):
        return None
    start, end = max(spans, key=lambda span: span[1] - span[0])
    first, last = passages.sentence_at(start), passages.sentence_at(end - 1)
    return passages.index.text[passages.spans[first][0] : passages.spans[last][1]]
