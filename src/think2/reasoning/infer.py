"""What kind of answer a question's wording asks for. This is a shortcut: where it gives no sign, the draft does."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from think2.answers.calculation import calculate
from think2.reasoning.language import is_english, is_greeting
from think2.reasoning.records.query import Form

# The request sits at the start or the end of a long message; the middle is material.
_EDGE = 1500
_SENTENCE_START = (
    r"(?:^|[.!?:\n] ?)[ \t]{0,8}(?:(?:please|now|can you|could you|would you|help me|i need you to),? ){0,3}"
)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_SMALL_TALK = _words(
    r"\b(?:how are you|how's it going|what's up|who are you|what can you do|what(?: is|'s) your name|are you there)"
    r"(?: \w+){0,2}\W*$"
)
_ADVICE = _words(r"\b(?:any (?:tips|advice|ideas|suggestions)|recommend|what should (?:i|we)|what do you think)\b")
# "Give a one-sentence answer" says how to reply, not what is asked.
_HOW_TO_REPLY = _words(
    r"(?<=[.!?\n]) ?(?:please )?(?:(?:give|format|write|put|make|keep|show|explain|provide|express|simplify)\b"
    r"[^.?!\n]{0,40}\b(?:answer|response|reply|result|reasoning|work|steps)|answer|reply|respond)\b[^.?!\n]{0,80}[.!]?"
)
_UNIT_ASIDE = _words(r", in [a-z ]{1,25},")
_CREATION = _words(
    _SENTENCE_START + r"(?:(?:write|compose|draft|create|generate|make up|make|invent|tell|give|suggest|come up with)\b"
    r"[^.?!\n]{0,60}\b(?:poem|haiku|limerick|sonnet|verse|song|lyrics|rap|story|tale|joke|riddle|slogan|tagline|essay"
    r"|e-?mail|letter|message|note|speech|toast|post|tweet|caption|title|headline|dialogue|paragraph|sentence|idea"
    r"|bio|recipe|itinerary|names? for|greeting)s?\b"
    r"|(?:translate|rewrite|rephrase|reword|paraphrase|summari[sz]e|proofread|reformat|format|capitali[sz]e|shorten"
    r"|brainstorm|role-?play|pretend|say (?:hi|hello)|repeat after me|fix the (?:grammar|spelling|typos))\b"
    r"|(?:convert|turn|put|make)\b[^.?!\n]{0,60}\b(?:json|yaml|csv|markdown|table|bullet|upper ?case|lower ?case"
    r"|polite|formal|shorter)\b)"
)
_WRITES = (
    _SENTENCE_START + r"(?:write|implement|create|define|code|fix|debug|complete|give me|show me)\b[^.?!\n]{0,50}\b"
)
_PROGRAM = _words(_WRITES + r"(?:function|algorithm|regex|sql query|code(?! of| name)|in python)\b")
_MAYBE_PROGRAM = _words(_WRITES + r"(?:method|class|program|script|query)\b")
_PROGRAMMING = _words(
    r"\bpython\b|```|\b(?:that|which|to) (?:take|return|print|parse|read|sort|compute|check|find)s?\b"
)
_OTHER_LANGUAGE = _words(
    r"\b(?:javascript|typescript|java|rust|golang|in go|in c|ruby|php|swift|kotlin|sql|bash|shell|powershell|html|css"
    r"|regex|query)\b|\bc(?:\+\+|#)"
)
_PYTHON = re.compile(r"\bdef \w+\(|\bprint\(|```py|\blambda\b|\b[Pp]ython\b")
_ASKS_OUTPUT = _words(r"\b(?:output|returns?|prints?|printed|evaluates? to|result of|value of)\b")
_EXPLANATION = _words(
    _SENTENCE_START + r"(?:why\b|explain\b|describe\b|discuss\b|compare\b|prove\b|list\b|tell me about\b|show that\b"
    r"|how (?:do|does|did|can|could|should|would|is|are|to)\b|what (?:happens|happened|causes|caused)\b|should i\b"
    r"|what (?:is|are|was|were) the (?:differences?|pros|benefits|advantages|impact|effects?|causes?|role|purpose"
    r"|history|significance) (?:between|and|of)\b(?! ?\$?\d)|what(?:'s| is) an? [a-z -]{1,40}\?)"
)
_HOW_MANY = _words(r"\bhow (?:many|much)\b|\b(?:what|which) (?:percent(?:age)?|fraction|number|year)\b")
_CALCULATE = _words(r"\b(?:calculate|compute)\b")
_FINDS_NUMBER = _words(
    r"\A(?:find|give|name) the (?:smallest|largest|least|greatest|next|first|last|\w+th) (?:\w+ ){0,3}"
    r"(?:prime|number|integer|multiple|factor|digit)\b"
)
_MAY_ASK_QUANTITY = _words(
    r"\bhow (?:long|far|old|fast|tall|high|wide|big|heavy|deep|likely|often)\b|\b(?:find|solve|evaluate|determine)\b"
    r"|\bwhat\b"
)
_ARITHMETIC = _words(
    r"\d(?: [-/x] | ?[+*×÷^=] ?)[$(-]?\d|\d[-/]\d+\W*$|\d ?% of|\d (?:plus|minus|times|divided|squared|cubed)\b"
)
_ASKS_SEVERAL = _words(r"\b(?:what|which) are\b|\b(?:find|list) all\b|\(b\)")
_ASKS_NAME = _words(
    r"(?:^|[.!?,\n] ?)(?:who|whom|whose|where|when|is|are|was|were|does|did|do|can|will|which(?! (?:number|year)))\b"
    r"(?:[^.!?,\n]|\.\d)*\?\s*$"
    r"|\bwhat (?:time|day|date|month|colou?r|city|country|language|name|word|letter|animal|team|film|movie|book)\b"
    r"|\bwhat(?:'s| is| was) the (?:name|capital|date|day|title|meaning)\b"
)
_ASKS_FACT = _words(
    r"\b(?:what|who|whom|whose|where|when|which|how \w+)\b[^.!?\n]*\?"
    r"|"
    + _SENTENCE_START
    + r"(?:what|who|where|when|which|name|identify|spell|true or false|(?:is|are|does|did) \w+)\b"
)
_OFFERS_CHOICE = _words(r"\?|_{2}|\b(?:which|what|choose|select|pick)\b")
_NUMBER = _words(
    r"\d+(?:[.,]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty"
    r"|hundred|thousand|half|twice|double|triple|third|quarter|dozen)\b"
)
_MEASURE = _words(
    r"\b(?:sum|product|root|square|cube|factorial|total|average|mean|median|value|cost|price|area|volume|perimeter"
    r"|probability|remainder|difference|divisor|multiple|gcd|lcm|half|speed)\b"
)
_SYMBOLIC = _words(
    r"\\(?:d?frac|sqrt|pi|int|sum|lim|log|sin|cos|tan|binom|theta|begin)(?![a-z])|[a-z)]\^[\d{(a-z]|[√∫π]"
)
_SYMBOLIC_TASK = _words(r"\b(?:derivative|integral|integrate|differentiate|simplify|factori[sz]e|expand|exact value)\b")
_FORMULA = re.compile(r"\d[a-z]\b|\b[a-z] ?[-+*/^=] ?[\d(]|\([a-z]\)|\d/\d")
_OPTION = re.compile(r"(?:^|(?<=\s))\(?([A-Za-z])([).:])[ \t]+")


def infer_kind(question: str, *, options: Sequence[str] = (), tests: str | None = None) -> tuple[str, Form]:
    """The kind of answer and its form. Every narrow kind needs a sign; without one, any reply will do."""
    if tests:
        return "code", "short"
    if options:
        return "choice", "short"
    if found := kind_by_wording(question):
        return found
    text = _edges(question)
    return "text", "explanation" if re.search("[?？؟]", text) or len(_NUMBER.findall(text)) > 2 else "open"


def is_creative(question: str) -> bool:
    return _CREATION.search(_edges(question)) is not None


def _edges(question: str) -> str:
    text = question if len(question) <= 2 * _EDGE else f"{question[:_EDGE]}\n{question[-_EDGE:]}"
    return text.strip().replace("’", "'")


def kind_by_wording(question: str) -> tuple[str, Form] | None:
    if calculation := calculate(question):
        return calculation.kind, "short"
    if is_greeting(question):
        return "text", "open"
    if not is_english(question):
        if inline_options(question):
            return "choice", "short"
        return ("math", "short") if _SYMBOLIC.search(_edges(question)) else None
    text = _UNIT_ASIDE.sub("", _HOW_TO_REPLY.sub("", _edges(question))).strip()
    if (is_program := _PROGRAM.search(text)) or _MAYBE_PROGRAM.search(text):
        if _OTHER_LANGUAGE.search(text):
            return "text", "open"
        if is_program or _PROGRAMMING.search(text):
            return "code", "short"
    if _CREATION.search(text) or _SMALL_TALK.search(text):
        return "text", "open"
    if inline_options(question):
        return "choice", "short"
    wants_prose = _EXPLANATION.search(text)
    if "(" in text and not wants_prose and _PYTHON.search(text) and _ASKS_OUTPUT.search(text):
        return "literal", "short"
    is_symbolic = _SYMBOLIC.search(text) or (_SYMBOLIC_TASK.search(text) and _FORMULA.search(text))
    figures = len(_NUMBER.findall(text))
    if _HOW_MANY.search(text) or (_CALCULATE.search(text) and figures and not wants_prose):
        return "math" if is_symbolic else "number", "short"
    if wants_prose:
        return "text", "explanation"
    if _ADVICE.search(text):
        return "text", "open"
    if _ASKS_NAME.search(text):
        return "text", "short"
    if is_symbolic:
        return "math", "short"
    if _is_a_sum(text, figures):
        return "text" if _ASKS_SEVERAL.search(text) else "number", "short"
    if _FINDS_NUMBER.search(text) and figures:
        return "number", "short"
    return ("text", "short") if _ASKS_FACT.search(text) else None


def _is_a_sum(text: str, figures: int) -> bool:
    """Bare arithmetic, a named measure of something, or a word problem: facts with figures, and then a question."""
    asks = list(_MAY_ASK_QUANTITY.finditer(text))
    if _ARITHMETIC.search(text) and (asks or "?" in text or not re.search(r"[^\W\d]{2}", text)):
        return True
    if not asks or not figures:
        return False
    return bool(_MEASURE.search(text)) or (
        figures > 1 and bool(_NUMBER.search(text[: asks[-1].start()]) or asks[-1][0].lower() != "what")
    )


def inline_options(question: str) -> tuple[str, tuple[str, ...]] | None:
    """Split a question that ends in lettered choices, "(A) x (B) y", into its stem and those choices."""
    marks: list[re.Match[str]] = []
    for mark in _OPTION.finditer(question):
        letter = mark[1].upper()
        if letter == "A":
            marks = [mark]
        elif marks and len(marks) < 26 and letter == ascii_uppercase[len(marks)] and mark[2] == marks[0][2]:
            marks.append(mark)
    on_own_lines = all(question[mark.start() - 1] == "\n" for mark in marks)
    # "Plan A. ... Plan B. ..." in running text is prose, and "A: ... B: ..." is a dialogue.
    if len(marks) < 2 or not (marks[0][2] == ")" or (on_own_lines and (marks[0][2] == "." or len(marks) > 2))):
        return None
    ends = [mark.start() for mark in marks[1:]] + [len(question)]
    texts = [question[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)]
    texts[-1] = texts[-1].partition("\n")[0].strip()
    stem = question[: marks[0].start()].strip()
    # Lettered questions are the parts of an exercise, not choices.
    if not stem or not all(texts) or all(text.endswith("?") for text in texts):
        return None
    if not (_OFFERS_CHOICE.search(question) or (on_own_lines and marks[0][1] == "A")):
        return None
    return stem, tuple(text.removesuffix(" or").rstrip(",;") for text in texts)
