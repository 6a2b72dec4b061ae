"""The judge on recorded answers, with any model that a server gives: one `think2.check` for each answer.

    THINK2_SHARED_DIR=... python -m benchmarks.relayed --base-url URL [--half dev] [SET ...]

Each set is split in two by a hash of the question or the conversation. The prompt and the thresholds were written on
`dev`, and the figures are those of `test`. Answers that the server has no reply to yet are counted and left out.
"""

import argparse
import asyncio
import hashlib
import json
import random
import re
from dataclasses import dataclass, field
from statistics import fmean

from sklearn.metrics import roc_auc_score

import think2
from benchmarks import tool_calls_data
from benchmarks.tool_calls_data import rows
from think2.answers.structured import ToolCall
from think2.models.base import estimate_prompt_tokens, estimate_tokens

POOLED = ("chats", "filings", "receipts", "bfcl")
EACH = {"dev": 20, "test": 48}
"""Answers of each set. Half are wrong, if it has so many."""
CACHED_PRICE, OUTPUT_PRICE = 0.1, 5
RAG_PROMPT = "Answer the user's last message from these documents. If they do not answer it, say so."
_CHANGES = ("book_", "cancel_", "update_", "send_")


@dataclass
class Case:
    id: str
    item: str
    right: bool
    question: list
    answer: object
    options: dict = field(default_factory=dict)
    peer: float | None = None


def _documents(sources):
    return "\n\n".join(f"<document>\n{source}\n</document>" for source in sources)


def chats():
    for row in rows("grounded_mtrag"):
        meta = row["meta"]
        question = [{"role": "system", "content": f"{RAG_PROMPT}\n\n{_documents(meta['sources'])}"}, *meta["messages"]]
        yield Case(
            row["id"], row["item"], row["publisher_correct"][0], question, row["responses"][0], {}, meta["ragas"]
        )


def filings():
    for row in rows("grounded_financebench"):
        options = {"sources": row["meta"]["sources"]}
        yield Case(row["id"], row["item"], row["publisher_correct"][0], row["question"], row["responses"][0], options)


def receipts():
    """Every other one is made wrong, with another amount of the receipt as its total."""
    for place, row in enumerate(rows("extracted_sroie")):
        [source], value = row["meta"]["sources"], json.loads(row["responses"][0])
        amounts = {float(each) for each in re.findall(r"\b\d+\.\d\d\b", source)}
        others = sorted(each for each in amounts if each and abs(each - value["total"]) > 0.1)
        is_right = bool(place % 2) or not others
        value |= {} if is_right else {"total": random.Random(row["id"]).choice(others)}
        yield Case(row["id"], row["item"], is_right, f"{row['question']}\n\n{source}", json.dumps(value))


def _calling(case, right):
    answer = {"role": "assistant", "content": None, "tool_calls": case.calls}
    return Case(case.id, case.item, right, case.messages, answer, {"tools": case.tools})


def bfcl():
    return (_calling(case, case.right) for case in tool_calls_data.bfcl() if case.calls)


def airline():
    """A call that changes a booking is right if it is an expected action, and wrong if not and its run failed."""
    actions = {row["id"]: json.loads(row["gold"]) for row in rows("tools_tau_airline")}
    for case in tool_calls_data.tau():
        call = ToolCall.read(case.calls[0])
        expected = [
            (each["name"], each.get("kwargs", each.get("arguments"))) for each in actions[case.id.rpartition("|")[0]]
        ]
        is_right = (call.name, call.arguments) in expected
        if call.name.startswith(_CHANGES) and (is_right or not case.right):
            yield _calling(case, is_right)


SETS = {source.__name__: source for source in (chats, filings, receipts, bfcl, airline)}


def sample(name, half):
    def rank(text):
        return hashlib.sha256(text.encode()).digest()

    cases = sorted((c for c in SETS[name]() if rank(c.item)[0] % 2 == (half == "test")), key=lambda c: rank(c.id))
    wrong = [case for case in cases if not case.right][: EACH[half] // 2]
    return [case for case in cases if case.right][: EACH[half] - len(wrong)] + wrong


async def judged(client, cases):
    results = []
    for case in cases:
        answer = await client.check(case.question, case.answer, **case.options)
        if not any(not finding.ran and "did not answer" in finding.message for finding in answer.findings):
            results.append((case, answer))
    return results


def share(results, right, status):
    chosen = [answer.status == status for case, answer in results if case.right == right]
    return f"{sum(chosen)} of {len(chosen)} ({fmean(chosen):.0%})" if chosen else "-"


def auroc(results, score):
    labels = [case.right for case, _ in results]
    return roc_auc_score(labels, [score(*each) for each in results]) if len(set(labels)) > 1 else float("nan")


def cost_ratio(case, answer):
    """The turn and its judge against the turn alone, where the judge finds the conversation in the cache."""
    prompt, [call] = estimate_prompt_tokens(case.question), answer.trace.calls
    direct = prompt + OUTPUT_PRICE * estimate_tokens(case.answer)
    judge = (
        CACHED_PRICE * prompt
        + estimate_prompt_tokens(call.messages)
        - prompt
        + OUTPUT_PRICE * estimate_tokens(call.text)
    )
    return direct + judge, direct


async def main(given):
    found = {}
    async with think2.AsyncClient(model=given.model, base_url=given.base_url, retries=0) as client:
        for name in given.sets or SETS:
            cases = sample(name, given.half)
            found[name] = await judged(client, cases)
            if missing := len(cases) - len(found[name]):
                print(f"{name}: {missing} of {len(cases)} have no reply yet")
    found["pooled"] = [each for name in POOLED for each in found.get(name, ())]
    print("| Set | Right: doubted | `checked` | Wrong: doubted | `checked` | AUROC |\n|---|--:|--:|--:|--:|--:|")
    for name, results in found.items():
        shares = [share(results, right, status) for right in (True, False) for status in ("doubtful", "checked")]
        print(f"| {name} | {' | '.join(shares)} | {auroc(results, lambda _, a: a.confidence or 0.5):.2f} |")
    if rag := found.get("chats"):
        scored = [(case, answer) for case, answer in rag if case.peer is not None]
        print(f"RAGAS on the same chats: AUROC {auroc(scored, lambda case, _: case.peer):.2f}")
        both, direct = zip(*(cost_ratio(*each) for each in rag if len(each[1].trace.calls) == 1), strict=True)
        print(f"A RAG turn costs {sum(both) / sum(direct):.2f} times going direct")
    for case, answer in (
        each for name, results in found.items() if given.list and name != "pooled" for each in results
    ):
        if answer.status != ("checked" if case.right else "doubtful"):
            said = [finding.message for finding in answer.findings if not finding.passed]
            print(f"\n{case.id} ({'right' if case.right else 'wrong'}) {answer.status}", *said, sep="\n  ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--base-url", required=True)
    parser.add_argument("-m", "--model")
    parser.add_argument("--half", choices=list(EACH), default="test")
    parser.add_argument("--list", action="store_true", help="show the findings where the status is not the ideal one")
    asyncio.run(main(parser.parse_args()))
