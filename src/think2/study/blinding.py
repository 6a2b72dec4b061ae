"""Taking out of a trace what names its model or its method, and noticing what still hints at them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from think2.answers.phases import PhaseStream, split_phases
from think2.study.records import Section

WITHHELD = "[name withheld]"

_GAP = r"[\s_‐‑–-]{1,3}"
_METHODS = (
    rf"Anne?(?:{_GAP}|\sL\.?\s)?Brown",
    r"(?-i:Brown)(?=['’]s\s(?:account|approach|method|model|theory|cycle|regulat|meta)|[ -](?:style|method))",
    rf"chain{_GAP}of{_GAP}thoughts?",
    r"(?-i:CoT)",
    rf"meta(?:{_GAP})?cogniti(?:ve(?:ly)?|on)",
    r"think2",
)
_METHOD_NOUNS = r"(?:['’]s)? (?:strategy|prompt(?:ing)?|framework)"
# How models introduce themselves, whatever name they are served under.
_FAMILIES = (r"ChatGPT", r"GPT-?\d[\w.-]{0,20}", r"Qwen[\w.-]{0,20}", r"SmolLM[\w.-]{0,20}", r"DeepSeek[\w.-]{0,20}")
_OUR_PHASES = r"(?:knowledge of cognition|readiness check)"
_PHASES = rf"(?:planning|monitoring|evaluation|{_OUR_PHASES})"
_PART = r"[ -](?:phase|stage|section|part|step|heading)s?"
_AND = r"""["'*]{0,2}(?:,? and |, | ?/ ?)["'*]{0,2}"""
# A model's thinking talks of its headings in passing: as a list, as a part, or with a capital in mid-sentence.
_PHASE_MENTION = re.compile(
    rf"\b(?:(?P<list>{_PHASES}(?:{_AND}(?:{_PHASES}|verification))+(?:{_PART})?)|{_PHASES}{_PART}|{_OUR_PHASES}"
    r"""|(?:(?<=[^\W_] )|(?<=[,;:] )|(?<= ["'])|(?<=[\w,] \*\*))(?-i:Planning|Monitoring|Evaluation)(?! of ))\b""",
    re.IGNORECASE,
)
_CODE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]{1,200}`)", re.DOTALL)
_RUN_IN = re.compile(
    rf"(?<=[.!?])(?<!^\w\.)(?<![#*] \w\.)(?<!\*\w\.)(?<!step \d\.)(?<!\bi[iv]\.)(?<!\biii\.) "
    rf"(?=(?:\d\. )?\*{{0,2}}{_PHASES}(?: phase)?\*{{0,2}}:)",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING_TAG = re.compile(rf"</{_PHASES}>", re.IGNORECASE)
_OWN_NUMBER = re.compile(
    r"(?P<level>[ \t#]*)(?P<bold>[*_]*)(?P<number>step ?\w{1,5}[:.)]?|(?:\d{1,2}|i{1,3}|iv|[a-d])[.):](?!\d)) ?",
    re.IGNORECASE,
)
_HEADING_WORDS = re.compile(
    rf"{_PHASES}|(?:phase|stage|part) ?(?:\d+|i{{1,3}}|iv|[a-d]|one|two|three|four)\b|task analysis"
    r"|\b(?:plan|monitor|regulation|execution|evaluat\w+|verification|reflected|abstraction|textbf"
    r"|phase|stage|step|the|final|self|and|solution|answer|approach)\b|[\W_]",
    re.IGNORECASE,
)
_HINT = re.compile(r"\b(?:System [12]|(?:three|four) headings|five numbered parts)\b", re.IGNORECASE)


class Blinder:
    def __init__(self, strategies: Iterable[str], models: Iterable[str], *, neutral_headings: bool) -> None:
        # `brown` or `standard` alone is an ordinary word; `dual:brown` is not.
        names = [re.escape(name) + (_METHOD_NOUNS if name.isalnum() else "") for name in strategies]
        names += [pattern for model in models for pattern in _model_patterns(model)]
        names = sorted({*names, *_METHODS, *_FAMILIES}, key=lambda name: (-len(name), name))
        self._names = re.compile(rf"(?<![^\W_])(?:{'|'.join(names)})(?<![.-])(?![^\W_])", re.IGNORECASE)
        self._neutral_headings = neutral_headings

    def blind(self, trace: Sequence[Section], question: Sequence[Section]) -> list[Section]:
        """A name that the question itself uses is its subject, and stays."""
        asked = "\n".join(section.text for section in question)
        names, words = {name.lower() for name in self._names.findall(asked)}, set(re.findall(r"\w+", asked))

        def withhold(name: re.Match[str]) -> str:
            return name[0] if name[0].lower() in names or name[0] in words else WITHHELD

        texts = [self._names.sub(withhold, text) for _, text in trace]
        texts = [neutral(text, asked) for text in texts] if self._neutral_headings else texts
        return [Section(section.label, text) for section, text in zip(trace, texts, strict=True)]


def neutral(text: str, asked: str = "") -> str:
    """Takes the names of phases out of headings, with the numbers that count them. It adds no word or number."""
    stream = PhaseStream()
    labelled = stream.feed(_in_prose(_RUN_IN, lambda _: "\n", text)) + stream.flush()
    pieces = _without_phases([(piece, is_heading and _is_only_a_phase(piece)) for piece, _, is_heading in labelled])
    subject = {mention[0].lower() for mention in _PHASE_MENTION.finditer(asked)} | set(re.findall(r"\w+", asked))

    def step(mention: re.Match[str]) -> str:
        if mention[0] in subject or mention[0].lower() in subject:
            return mention[0]
        return "steps" if mention["list"] or mention[0].endswith("s") else "step"

    return _in_prose(_PHASE_MENTION, step, _CLOSING_TAG.sub("", "".join(pieces)))


def _is_only_a_phase(heading: str) -> bool:
    """False if it says more than its phase, as "Evaluation of f(3)" does."""
    numbered = _OWN_NUMBER.match(heading)
    return not _HEADING_WORDS.sub("", heading[numbered.end() if numbered else 0 :]).strip()


def _without_phases(pieces: Sequence[tuple[str, bool]]) -> Iterator[str]:
    """A list that is mostly phases loses all its numbers. A phase among the model's own steps keeps its number."""
    numbers = [_OWN_NUMBER.match(piece) for piece, _ in pieces]
    forms = [found and (found["level"], found["bold"], re.sub(r"\w", "", found["number"])) for found in numbers]
    phases = [form for form, (_, is_phase) in zip(forms, pieces, strict=True) if form and is_phase]
    phase_forms = set(phases)
    listed = [found["number"] for found, form in zip(numbers, forms, strict=True) if found and form in phase_forms]
    is_one_list = len(set(listed)) == len(listed)  # else the phases hold lists of their own
    keeps_numbers = is_one_list and len(listed) > 2 * len(phases)
    for (piece, is_phase), found, form in zip(pieces, numbers, forms, strict=True):
        if is_phase:
            # Bold that runs on past the heading keeps its opening mark.
            bold = "**" * (piece.count("**") % 2)
            yield f"{found['level']}{found['number']} {bold}" if found and keeps_numbers else bold
        elif found and form in phase_forms and is_one_list and not keeps_numbers:
            yield found["level"] + found["bold"] + piece[found.end() :]
        else:
            yield piece


def _in_prose(pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], text: str) -> str:
    """Code is left as it is, since raters judge whether it works."""
    return "".join(part if at % 2 else pattern.sub(change, part) for at, part in enumerate(_CODE.split(text)))


def names_method(trace: Sequence[Section]) -> bool:
    return any(WITHHELD in text or _HINT.search(text) for _, text in trace)


def shows_phases(trace: Sequence[Section]) -> bool:
    return any(split_phases(text) or any(map(_PHASE_MENTION.search, _CODE.split(text)[::2])) for _, text in trace)


def _model_patterns(model: str) -> list[str]:
    """`org/Llama-3-8B:Q4` is also known as `Llama-3-8B`, as `Llama 3`, and in "I am Llama"."""
    short = re.split(r"[/\\]", model)[-1].removesuffix(".gguf").partition(":")[0]
    patterns = [re.escape(name) for name in (model, short) if not name.isalpha() and re.search(r"[^\W\d]{3}", name)]
    if versioned := re.search(r"([^\W\d_]{3,})[-_]?(\d)", short):
        patterns += [rf"{versioned[1]}[-_ ]?{versioned[2]}[\w.-]{{0,30}}"]
    # These are also ordinary words, so they count only in an introduction.
    families = "|".join([*re.findall(r"[^\W\d_]{3,}", short)[:1], "Claude", "Gemini", "Gemma", "Llama", "Mistral"])
    return patterns + [rf"(?<={lead} )(?:{families})" for lead in ("I am", "I['’]m", "name is", "named")]
