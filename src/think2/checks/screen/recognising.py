"""Tell the documents in a conversation from its instructions and questions.

Layout and figures decide in any language. The lists of words are shortcuts for the common ones.
"""

import re
from functools import lru_cache
from itertools import pairwise

from think2.text.sentences import sentence_spans
from think2.text.words import content_stems, is_unspaced

_SCANNED_CHARS = 3000
"""From each end of a message, so that planning takes no longer for a long one."""
_SHORTEST_MARKED = 20
_SHORTEST_UNMARKED = 300
_LONGEST_PROBLEM = 1500
"""One paragraph up to this length is a question with its facts, such as a word problem."""
_LONGEST_REQUEST = 400
_MANY_FACTS = 5

_DOCUMENT = (
    r"do[ck]ument|context|[ck]ontext|passage|source|arti[ck]|art[ií]culo|text|excerpt|polic[yi]|pol[ií]ti[cq]|faq|terms"
    r"|knowledge|facts|report|transcript|contra[ct]|invoice|receipt|manual|handbook|notes|e-?mail|results?\b|richtlinie"
    r"|quelle|fuente|документ|текст|контекст|文档|文件|资料|文章|政策|上下文|資料|文書|記事|規約|문서"
)
_TAGGED = re.compile(rf"<((?:[a-z]{{1,12}}_)?(?:{_DOCUMENT}|docs?\b|file\b)\w{{0,12}})[^<>]{{0,200}}>", re.IGNORECASE)
_LABELLED = re.compile(rf"(?:{_DOCUMENT})[^:：\n.?!]{{0,24}}[:：]|^#+ .{{0,24}}(?:{_DOCUMENT}).*|\"\"\"", re.I | re.M)
_CODE_OR_MATH = re.compile(
    r"```(?!te?xt|markdown|md|json|csv)[a-z]|^[ \t]*(?:def|class|import|function|#include) |[){];$|{$|\$[A-Za-z\\]",
    re.MULTILINE,
)
_QUOTED = re.compile(r'(?<![^\s:：])["“«「]([^"“”«»「」]{60,}[.。])["”»」]')
_COUNTS = re.compile(r"how (?:many|much|far|old|fast)|calculate|compute|find|solve|what(?: is|'s| was| will)", re.I)
_ABOUT_ONESELF = re.compile(r"\bI\b|\b(?:[Mm]y|[Ii]ch|[Mm]eine?|[Jj]e|[Tt]engo|[Ss]oy|[Яя])\b|我(?!们)|私は")
_QUESTION = re.compile(r"[?？؟]")

_ROLE = re.compile(
    r"\W*(?:you(?: are|['’]re) (?:an?|the|(?-i:[A-Z]))|act as|your (?:name|role|job|task|goal)|du bist|sie sind ein"
    r"|tu es|vous êtes un|eres|sei un|você é|je bent|ты\b|вы\b|你是|あなたは|당신은)",
    re.IGNORECASE,
)
_ORDER = re.compile(
    r"\W*(?:you|your|please|always|never|only|do|don['’]t|be|use|keep|avoid|write|give|provide|explain|think|show|make"
    r"|ask|say|tell|speak|talk|stay|follow|include|end|start|begin|help|try|solve|translate|summari[sz]e|extract|list"
    r"|classify|rate|act|focus|remember|ensure|put|round|cite|limit|prefer|refuse|return (?:only|an?|the)|if|when)\b",
    re.IGNORECASE,
)
_ABOUT_REPLYING = re.compile(
    r"\b(?:answer|repl[yi]|respon[ds]|répon[ds]|rispo[ns]|antwo|assist[ae]nt|output|format|tone\b|json|markdown|user)"
    r"|отвеч|ответ|回答|回复|答え|返答|답변|대답",
    re.IGNORECASE,
)
_NO_FACT = re.compile(
    r"\W*(?:example|e\.g\.|[QA]:|input:|output:|today|(?:the )?current (?:date|time)|date:|knowledge cut|heute ist"
    r"|hoy es|aujourd|今天是|今日は)",
    re.IGNORECASE,
)
_NUMBERING = re.compile(r"\A\W*(?:step |rule )?\d\d?[.):]", re.IGNORECASE)
_FIGURE = re.compile(
    r"(?<![A-Za-z\d-])\d++(?:[.,:-]\d+)*+(?!st|nd|rd|th|-year)"
    # The length of the reply.
    r"(?![ 个個つ-]{0,2}(?:word|sentence|paragra|bullet|lines?\b|charac|caract|token|example|w[oö]rt|s[aä]tz"
    r"|zeichen|mots?\b|phrase|fras[ei]|oracion|pala[bv]ra|parole|woord|zin"
    r"|zda[nń]|sł[oó]w|слов|предложен|字|句|文|문장|단어))",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"[$€£¥₹] ?\d|\d(?<!100) ?%|\d ?(?:[€£元円天日]"
    r"|(?:\w+ )?(?:day|hour|week|month|tag|stunde|jour|heure|d[ií]a|hora|euro|dollar))",
    re.IGNORECASE,
)


def holds_facts(prompt: str, question: str) -> bool:
    """Whether a system prompt states facts, and is more than instructions on how to reply."""
    edges = _edges(prompt)
    if (tag := _TAGGED.search(edges)) and edges.rfind(f"</{tag[1]}>") >= tag.end() + _SHORTEST_MARKED:
        return True
    has_figures, statements, share = _facts(edges)
    if has_figures or (len(statements) >= _MANY_FACTS and share > 0.5):
        return True
    # A few sentences with no figure may be instructions that we cannot read, unless they are what is asked about.
    asked = _topics(_edges(question))
    return any(asked & topics for topics in statements) or bool(statements and _LABELLED.search(edges))


@lru_cache(maxsize=64)
def _facts(prompt: str) -> tuple[bool, tuple[frozenset[str], ...], float]:
    """Whether a figure is stated, the topics of each other statement, and the statements' share of the sentences."""
    sentences = [_NUMBERING.sub("", prompt[start:end]) for start, end in sentence_spans(prompt)]
    statements = []
    for sentence in sentences:
        if _NO_FACT.match(sentence):
            continue
        if is_instruction(sentence):
            # "Tell them that refunds take 14 days" states a fact. "Reply in 3 sentences" does not.
            if _AMOUNT.search(sentence):
                return True, (), 1.0
        elif _FIGURE.search(sentence):
            return True, (), 1.0
        elif len(topics := _topics(sentence)) > 1 and not sentence.endswith((":", "：")):
            statements.append(topics)
    return False, tuple(statements), len(statements) / max(1, len(sentences))


def is_instruction(sentence: str) -> bool:
    return bool(_ROLE.match(sentence) or _ORDER.match(sentence) or _ABOUT_REPLYING.search(sentence))


def _topics(text: str) -> frozenset[str]:
    """One character of a script without spaces says too little, so those count in pairs."""
    stems = content_stems(text)
    pairs = (first + second for first, second in pairwise(stems) if is_unspaced(first) and is_unspaced(second))
    return frozenset((*pairs, *(each for each in stems if not is_unspaced(each))))


def _edges(text: str) -> str:
    return text if len(text) <= 2 * _SCANNED_CHARS else f"{text[:_SCANNED_CHARS]}\n{text[-_SCANNED_CHARS:]}"


def split_document(message: str, *, may_be_problem: bool = False) -> tuple[str, str]:
    """The document in a user's message, or nothing, and the rest of the message."""
    head = message[:_SCANNED_CHARS]
    if (tag := _TAGGED.search(head)) and (end := message.rfind(f"</{tag[1]}>")) > tag.end():
        return message[tag.end() : end], f"{message[: tag.start()]}\n{message[end + len(tag[1]) + 3 :]}".strip()
    if _CODE_OR_MATH.search(head) and not re.search(r'^\s*[{\[]\s*["{]', head, re.MULTILINE):
        return "", message
    if len(message) <= _LONGEST_PROBLEM and not may_be_problem and (quote := _QUOTED.search(message)):
        return quote[1], message.replace(quote[0], "\n").strip()
    label = _LABELLED.search(head, 0, _LONGEST_REQUEST)
    start = label.end() if label else _opening_request(head, ends_asking=bool(_QUESTION.search(message[-3:])))
    end = _closing_request(message, start)
    document, rest = message[start:end].strip(), f"{message[:start]}\n{message[end:]}".strip()
    is_set_apart = "\n" in message[max(0, start - 1) : start + 1] + message[max(0, end - 2) : end + 1]
    if not label and (not is_set_apart or (may_be_problem and _COUNTS.search(rest))):
        shortest = _LONGEST_PROBLEM
    elif _ABOUT_ONESELF.search(document, 0, _SHORTEST_UNMARKED) or not (label or _FIGURE.search(document)):
        shortest = _SHORTEST_UNMARKED
    else:
        shortest = _SHORTEST_MARKED if label else 3 * _SHORTEST_MARKED
    is_long_enough = len(document) * (3 if is_unspaced(document[-2:]) else 1) >= shortest
    return (document, rest) if is_long_enough else ("", message)


def _opening_request(head: str, *, ends_asking: bool) -> int:
    """Where a first line ends that asks something, leads in to what follows, or is a short order."""
    line = re.match(rf"[^\n]{{0,{_LONGEST_REQUEST}}}[?？؟:：][ \t]*(?=\n)", head)
    if not (line or ends_asking):
        line = re.match(r"[^\n]{0,100}[.。](?=\n\n)", head)
    return line.end() if line else 0


def _closing_request(message: str, start: int) -> int:
    """Where the last question starts. Without one, a short last paragraph is the request, unless one came first."""
    offset = max(start, len(message) - _LONGEST_REQUEST)
    tail = message[offset:].rstrip()
    if asks := [first for first, last in sentence_spans(tail) if _QUESTION.search(tail, first, last)]:
        paragraph = tail.rfind("\n\n", 0, asks[-1])
        return offset + (paragraph + 2 if paragraph > 0 else asks[-1])
    return offset + tail.rfind("\n\n") + 2 if "\n\n" in tail and not start else len(message)
