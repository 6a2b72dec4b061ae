"""Split an answer into statements, and tell those that claim something from those that do not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from think2.text.sentences import Span, sentence_spans, trimmed
from think2.text.words import content_stems

Role = Literal["claim", "disclaimer", "aside"]
"""A disclaimer says that the sources do not say. An aside is a greeting, a question, a heading or a lead-in."""


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    start: int
    end: int
    role: Role
    listed: bool = False
    """Whether it opens an item of a list."""


_CODE_BLOCK = re.compile(r"^[ ]{0,3}```.*?(?:\n[ ]{0,3}```|\Z)", re.MULTILINE | re.DOTALL)
_LIST_MARK = re.compile(r"(?:[-*+•>][ \t]+|\(?\d\d?[.)](?:\s+|\Z)|\**step \d\d?\**[.:)]\**\s*){0,3}", re.IGNORECASE)
_NOT = r"(?:\bnot|n['’]t|\bcannot|\bnever)"
_DOCUMENT = (
    r"(?:passages?|documents?|documentation|sources?|text|article|context|polic(?:y|ies)|information|materials?)"
)
_FACTS = r"(?:information|info|details?|mention|data|indication|instructions|guidance|answer|specifics)"
_DISCLAIMER = re.compile(
    rf"\b(?:{_DOCUMENT}|it|they|terms|manual|contract|report|handbook|guide|faq)\b[^.;]{{0,40}}?{_NOT} (?:\w+ly )?"
    r"(?:say|state|mention|specif|address|discuss|indicate|explain|describe|detail|clarif|tell|list|answer)"
    rf"|\b(?:passages?|documents?|sources?|text|article|context)\b[^.;]{{0,20}}?{_NOT} (?:\w+ly )?"
    r"(?:provide|contain|give|offer|include|cover)"
    rf"|{_NOT} (?:\w+ly )?(?:provide|contain|give|offer|include|have|see|find)(?: [\w-]+){{0,3}} {_FACTS}\b"
    rf"|{_NOT} (?:\w+ly )?(?:stated|mentioned|specified|addressed|discussed)\b"
    rf"|{_NOT} (?:\w+ly )?(?:provided|given|covered|included|found|listed|available|clear) (?:in|by|from) "
    rf"(?:\w+ ){{0,3}}{_DOCUMENT}"
    rf"|\b(?:no|not enough|insufficient|lacks?) (?:\w+ ){{0,2}}(?:information|mention|details)\b"
    rf"|\b(?:no|none of the|neither) (?:\w+ )?{_DOCUMENT} (?:\w+ly )?(?:mention|say|state|specif|provide|address)"
    rf"|\b(?:says?|nothing in the) (?:nothing|{_DOCUMENT})\b|\b(?:is|are) silent (?:on|about)"
    r"|(?:\bunable to|\bcannot|\bcan['’]t|\bcould(?: not|n['’]t)|\b(?:not |im)possible to|\bnot able to) (?:\w+ly )?"
    r"(?:be )?(?:answer|determine|say\b|tell\b|confirm|find (?:any|that|this)|provide (?:an?|the|you|further|more) )"
    r"|\bI(?: do not| don['’]t) know\b|\bI(?: am|['’]m) not (?:sure|certain)\b"
    r"|keine (?:\w+ )?(?:angabe|information|auskunft)|nicht (?:angegeben|erwähnt|genannt)|nichts (?:dazu|darüber|über)"
    r"|\bno (?:se )?(?:\w+ )?(?:dicen?|mencionan?|especifican?|indican?)\b|\bno (?:tengo|hay) (?:\w+ )?información"
    r"|\bn(?:e |['’])(?:\w+ )?(?:précise|mentionne|indique|dit|disent)\w* (?:pas|rien)"
    r"|\b(?:aucune |pas d['’])information"
    r"|\bnão (?:menciona|especifica|informa|diz)|\bnon (?:specifica|menziona|indica)|не (?:указан|сказан|упомина)"
    r"|\b(?:nie|niet|geen|non|nessuna|não|sem|inte|ingen|tidak|не|нет)\b(?: \w+){0,2} (?:informa|информаци)"
    r"|\bbilgi\w*(?: \w+){0,2} (?:yok|bulunm|verilme)|(?:정보|언급|내용|나와).{0,8}(?:없|않)"
    r"|(?:没有|沒有|未)(?:明确|具体)?(?:提到|提及|说明|說明|相关|提供.{0,20}信息)"
    r"|(?:記載|情報|記述)(?:され|が|は).{0,4}(?:ません|ない)",
    re.IGNORECASE,
)
# What follows one of these in a disclaimer is a claim again: "It does not say, but refunds usually take a week."
_TURN = re.compile(
    r"[,:—–] ?(?=(?:but|however|(?:al)?though|yet|so|typically|usually|generally|aber|pero|mais)\b|但|不过)"
    r"|; | (?=but )"
)
# A sentence is small talk only if it has no other words, so that a claim cannot hide behind a polite opening.
_SMALL_TALK = frozenset(
    content_stems(
        """hi hello hey dear sure certainly course absolutely ok okay thanks thank sorry apologize apologise
        unfortunately great good nice wonderful morning afternoon evening day today luck welcome enjoy hope help helpful
        let know feel hesitate ask need want wish anything else further additional happy glad assist assistance
        understand inconvenience confusion trouble concern reach contact contacting customer support service team
        directly representative consult refer check seek recommend suggest advise advisable best important detail
        detailed specific accurate exact clarification clarify guidance resources instructions get find
        hallo hola bonjour danke gracias merci gerne helfen ayudar 你好 谢 こんにちは"""
    )
)
_YES_OR_NO = re.compile(r"\W*(?:yes|no|ja|nein|oui|non|sí|you (?:can|may|do|need))(?:\b|not|['’]t)", re.IGNORECASE)
_LEAD_IN = re.compile(r"\b(?:here(?:['’]s| is| are)|following|follows?|summary|steps)\b.*:\W*\Z", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} \D*\Z|[^\d]{0,40}[:：][*_]*\Z|[\W_]*\Z|.*[?？][\W_]*\Z")


def split_statements(answer: str) -> list[Statement]:
    """Each sentence or list item outside code blocks, without its bullet or number."""
    prose = _CODE_BLOCK.sub(lambda block: "\n" * len(block[0]), answer)
    statements = []
    for first, last in sentence_spans(prose):
        mark = _LIST_MARK.match(prose, first, last)
        body = mark.end() if mark else first
        statements += [
            Statement(answer[start:end], start, end, _role(answer[start:end]), listed=start == body > first)
            for start, end in _clauses(prose, body, last)
            if start < end
        ]
    return statements


def declines(answer: str) -> bool:
    """Whether the first thing that it has to say is that the sources do not say."""
    roles = (each.role for each in split_statements(answer[:1000]) if each.role != "aside")
    return next(roles, None) == "disclaimer"


def topic_stems(text: str) -> set[str]:
    return set(content_stems(text.lower().replace("feel free", ""))) - _SMALL_TALK


def _clauses(text: str, start: int, end: int) -> Iterator[Span]:
    if _DISCLAIMER.search(text[start:end]):
        for turn in _TURN.finditer(text, start, end):
            yield trimmed(text, start, turn.start())
            start = turn.end()
    yield trimmed(text, start, end)


def _role(text: str) -> Role:
    if _DISCLAIMER.search(text):
        return "disclaimer"
    if _HEADING.match(text) or _LEAD_IN.search(text):
        return "aside"
    return "claim" if topic_stems(text) or _YES_OR_NO.match(text) else "aside"
