"""Training data without gold answers: replies are chosen by think2's own verdict on them, or by a log's labels."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from think2.evaluation.runs.effects import has_appended_correction
from think2.evaluation.runs.intake import stable_number
from think2.evaluation.runs.records import Stored
from think2.evaluation.runs.store import reading
from think2.evaluation.runs.training import PAIRS_PER_QUESTION, Row, as_conversation, is_text, warn_of_test_splits
from think2.evaluation.tasks.typed_replies import LeftOut, typed_reply
from think2.reasoning.prompts import Prompts
from think2.reasoning.records.trace import Answer


class _Example(NamedTuple):
    asked: Row
    """`prompt`, and `tools` if there are any."""
    reply: Row
    is_good: bool

    @property
    def key(self) -> int:
        return stable_number(self.asked)


def criteria_of(folder: Path) -> list[str]:
    """What this run's replies can be told apart by, the most reliable first."""
    tests = {"gold": "json_array_length(item, '$.gold')", "label": "json_type(item, '$.label') IS NOT NULL"}
    with reading(folder) as store:
        present = [
            name for name, test in tests.items() if store.db.execute(f"SELECT 1 FROM items WHERE {test}").fetchone()
        ]
        if "label" not in present and any(store.results(with_feedback=True)):
            present.append("label")
    return [*present, "verdict"]


def rows_by_verdict(
    folder: Path, file_format: str, *, strategies: Collection[str], min_confidence: float | None, by_label: bool
) -> Iterator[Row]:
    left_out = {why: set[int]() for why in LeftOut}

    def examples() -> Iterator[_Example]:
        for stored in store.results():
            if stored.answer and (not strategies or stored.strategy in strategies):
                for each in _examples(stored, stored.answer, min_confidence, by_label):
                    if isinstance(each, LeftOut):
                        left_out[each].add(stored.key)
                    else:
                        yield each

    with reading(folder) as store:
        warn_of_test_splits(store)
        # In a log, the replies to one prompt may lie far apart. Only those of prompts with a bad one are held.
        bad = {example.key for example in examples() if not example.is_good} if file_format == "dpo" else set()
        seen, groups = set[int](), dict[int, list[_Example]]()
        for example in examples():
            if (digest := stable_number(example)) in seen:
                continue
            seen.add(digest)
            if example.key in bad:
                groups.setdefault(example.key, []).append(example)
            elif file_format == "sft" and example.is_good:
                yield example.asked | {"completion": [example.reply]}
    for group in groups.values():
        good = [example.reply for example in group if example.is_good]
        rejected = [example.reply for example in group if not example.is_good and example.reply not in good]
        for place, reply in enumerate(rejected[:PAIRS_PER_QUESTION] if good else ()):
            yield group[0].asked | {"chosen": [good[place % len(good)]], "rejected": [reply]}
    for why, keys in left_out.items():
        if keys:
            logging.getLogger("think2").warning("%s were left out: %d.", why.value, len(keys))


def _examples(
    stored: Stored, answer: Answer, min_confidence: float | None, by_label: bool
) -> Iterator[_Example | LeftOut]:
    def example(text: str, thinking: str, tool_calls: list[Row], is_good: bool) -> _Example:
        reply: Row = {"role": "assistant", "content": (f"<think>\n{thinking}\n</think>\n\n" if thinking else "") + text}
        return _Example(asked, reply | ({"tool_calls": tool_calls} if tool_calls else {}), is_good)

    item, trace, query = stored.item, answer.trace, stored.item.query
    if not all(map(is_text, query.messages)) or item.review:
        return
    asked: Row = {"prompt": as_conversation(Prompts().messages(query, "plain"))}
    asked |= {"tools": list(query.tools)} if query.tools else {}
    if by_label and stored.feedback and stored.feedback.answer and not stored.feedback.correct:
        typed = typed_reply(query, stored.feedback.answer, answer)
        yield typed if isinstance(typed, LeftOut) else _Example(asked, typed, True)
    confidence = float(answer.status == "checked") if answer.confidence is None else answer.confidence
    if min_confidence is None:
        is_trusted = answer.status == "checked"
    else:
        is_trusted = answer.status in ("checked", "unchecked") and confidence >= min_confidence
    if item.reply is not None:
        # A cap leaves an answer in doubt with nothing against it.
        is_doubted = answer.status == "doubtful" and not answer.stop_reason.endswith("_cap")
        verdict = True if is_trusted else False if is_doubted else None
        if (is_good := item.label if by_label else verdict) is not None:
            yield example(answer.text, item.reply["thinking"], answer.tool_calls, is_good)
        return
    calls = {call.index: call for call in trace.calls}
    shown = trace.answer_call if trace.reply_call is None else trace.reply_call
    # A repair answers another prompt, and a program is no reply.
    own = {
        index: call for index, call in calls.items() if call.purpose not in ("repair", "program") and not call.cut_off
    }
    if by_label:
        # The label is of the reply that the caller got. A blocked or withheld one is not the model's.
        if item.label and has_appended_correction(answer):
            yield LeftOut.corrected
        elif item.label is not None and trace.reply_call is not None:
            yield example(answer.text, own[shown].thinking if shown in own else "", answer.tool_calls, item.label)
        return
    if is_trusted and shown in own:
        yield example(answer.text, own[shown].thinking, answer.tool_calls, True)
    best = next((each.evidence for each in trace.attempts if each.call == trace.answer_call), None)
    for attempt in trace.attempts:
        if not ((evidence := attempt.evidence) and (call := own.get(attempt.call))) or attempt.call == shown:
            continue
        is_comparable = is_trusted and evidence.form == "value" and evidence.answer is not None
        agrees = best is not None and evidence.answer == best.answer
        if evidence.faulty or (is_comparable and not agrees):
            yield example(call.text, call.thinking, call.tool_calls, False)
        elif is_comparable and shown not in own:
            yield example(call.text, call.thinking, call.tool_calls, True)
