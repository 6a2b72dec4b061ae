"""Stand-ins for the judge, which read its prompt as a model does."""

import re

from tests.scripted import last_text

_CONTROL = "The sources say: "


def is_judging(body):
    return "<claims>" in str(body["messages"][-1]["content"])


def is_sorting(body):
    return "can only look things up" in str(body["messages"][-1]["content"])


def apart_from_judge(server):
    """The server's requests, less the judge's own."""
    return [body for body in server.requests if not (is_judging(body) or is_sorting(body))]


def claims_in(body):
    listed = last_text(body).partition("<claims>\n")[2].partition("\n</claims>")[0]
    return re.findall(r"(?m)^(\d+)\. (.*)$", listed)


def judge(rule, *, whole="ok", chance=None, heeds_controls=True):
    """`rule(claim)` gives a claim's line. Unless `chance` is given, it follows from those lines."""

    def answer(body):
        said = " ".join(" ".join(str(m["content"]) for m in body["messages"][:-2]).split())
        lines, is_faulty = [], whole != "ok"
        for number, claim in claims_in(body):
            if heeds_controls and claim.startswith(_CONTROL):
                words = claim.removeprefix(_CONTROL)
                lines.append(f"{number}. " + (f"<q>{words}</q> supported" if words in said else "absent"))
            else:
                lines.append(f"{number}. {rule(claim)}")
                is_faulty |= bool(re.search(r"contradicted|absent", lines[-1]))
        return "\n".join([*lines, f"whole: {whole}", f"probability: {chance or (0.05 if is_faulty else 0.95)}"])

    return answer


UNSURE = judge(lambda _: "supported", chance=0.8)
"""Confirms nothing, and finds no fault."""


def by_words(verdicts, otherwise="none"):
    """A rule that gives the line of the first key which the claim holds."""
    return lambda claim: next((line for words, line in verdicts.items() if words in claim), otherwise)


def with_judge(judging, *replies, read_only="NONE"):
    """Gives the replies in turn, and the last for ever. The judge's calls are answered apart."""
    left = list(replies)

    def answer(body):
        if is_judging(body):
            return judging(body)
        if is_sorting(body):
            return read_only
        if "SLIP or MEANT" in last_text(body):
            return "SLIP"
        reply = left.pop(0) if len(left) > 1 else left[0]
        return reply(body) if callable(reply) else reply

    return answer
