import asyncio
import threading
import time
from concurrent.futures import CancelledError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import think2
from think2.checks.screen import screen
from think2.checks.screen.passages import passages_for
from think2.models.threads import in_daemon
from think2.reasoning.monitors import sources as monitor
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding

POLICY = (
    "Refunds take 10 days. A city bike costs $12 a day, and a cargo bike costs $30 a day. The shop closes at 18:00. "
    "It has sold 2,480,000 bikes since it opened on March 5, 2004. Helmets are not included in the price."
)
INVENTED = (
    "Refunds take 10 days, and helmets are not included in the price of a city bike or a cargo bike at the shop. "
    "Riders must also leave a passport and sign an insurance waiver at the harbour kiosk. "
    "Tandems and scooters are stored in the basement garage."
)
TABLE = "item | price\n" + "".join(f"part {n} | {n * 7}.25\n" for n in range(5000))


def check(answer, source=POLICY, question="What applies?"):
    return think2.check(question, answer, sources=[source], max_calls=0)


def suspected(text, answer):
    return [text[slice(*each.span)] for each in answer.findings if each.strength == "suspicion"]


def query_and_attempt(text, **fields):
    query = Query(messages=({"role": "user", "content": "What applies?"},), kind="text", sources=(POLICY,))
    return query, Attempt(call=0, value=text, text=text, is_reply=True, **fields)


@pytest.mark.parametrize(
    ("text", "source", "figures"),
    [
        ("Refunds take 30 days.", "Refunds take 10 days.", ["30"]),
        ("Refunds take 1234 days.", "Refunds take 10 days.", ["1234"]),
        ("Refunds take 1234 days.", POLICY, ["1234"]),
        ("Refunds take 5-7 business days.", "Refunds take 10 days.", ["5", "7"]),
        ("30.", "Refunds take 10 days.", ["30"]),
        ("退货期限为60天。", "退货期限为三十天。", ["60"]),
    ],
)
def test_a_short_reply_with_a_figure_that_the_sources_lack_is_doubted(text, source, figures):
    answer = check(text, source)
    assert (answer.status, suspected(text, answer)) == ("doubtful", figures)
    assert all(each.headline and each.quote is None for each in answer.findings if each.span)
    assert sum(each.score is not None for each in answer.findings) == 1


def test_wording_far_from_the_sources_is_doubted():
    answer = check(INVENTED)
    assert answer.status == "doubtful"
    assert any("passport" in each for each in suspected(INVENTED, answer))
    assert answer.confidence < check(POLICY).confidence


@pytest.mark.parametrize(
    "text",
    [
        "The shop closes at 6 pm.",
        "It opened on 2004-03-05.",
        "It has sold 2.5 million bikes.",
        "A city bike and a cargo bike cost $42 a day.",
        "Refunds take 10 days [7].",
        "17. Refunds take 10 days.",
        "Refunds take 10 days.\n```\nsleep 99\n```",
    ],
)
def test_these_figures_are_not_missing(text):
    assert not any(each.missing_figures for each in screen(text, (POLICY,)).sentences)


@pytest.mark.parametrize(
    ("question", "text", "source"),
    [
        ("What do three days cost?", "A city bike costs $36.", POLICY),
        ("How do they compare?", "At $30, a cargo bike costs 150% more than a city bike at $12.", POLICY),
        ("What applies?", "Part 3 costs 99999.", TABLE[:200]),
        ("What applies?", "The balance is 45 dollars.", '{"cents": 4500}'),
        ("What applies?", "Sales were 9,000.", "Sales by year\nNorth\n4,100\n(250)\nSouth\n$ 3,200\n"),
        ("It broke.", "I'm so sorry to hear that. That sounds really frustrating.", POLICY),
        ("Is it insured?", "I'm not sure. You may want to ask a member of staff.", POLICY),
        ("Wie lange?", "Die Erstattung dauert etwa 2 Wochen.", POLICY),
    ],
)
def test_what_counting_cannot_assess_is_not_doubted(question, text, source):
    assert check(text, source, question).status != "doubtful"


def test_a_suspicion_causes_no_repair(server):
    server.script("Refunds take 1234 days.")
    with think2.Client(**server.settings) as client:
        answer = client.ask("What applies?", system=POLICY)
    assert (answer.status, answer.text) == ("doubtful", "Refunds take 1234 days.")
    assert all(attempt.evidence.repairs is None for attempt in answer.trace.attempts)


def test_advice_on_a_pasted_text_is_not_doubted():
    assert think2.check(f"Suggest improvements:\n\n{POLICY}", INVENTED, max_calls=0).status != "doubtful"


@pytest.mark.parametrize("text", ['{"days": 99}', '```json\n[{"days": 99}]\n```', '["a", 99]', "[98, 99]"])
def test_json_is_left_to_other_monitors(text):
    assert not monitor.Sources().applies(*query_and_attempt(text))


def test_a_reply_may_open_with_a_citation():
    assert monitor.Sources().applies(*query_and_attempt("[1] Refunds take 10 days."))


def test_a_judge_overrules_the_screen():
    judged = [Finding(passed=True, message="Supported.", judged=True)]
    alone, [beside] = (
        asyncio.run(monitor.Sources().check(*query_and_attempt(INVENTED, findings=findings), None))
        for findings in ([], judged)
    )
    assert (beside.passed, beside.strength) == (True, "hint")
    assert beside.score == pytest.approx(0.3 * alone[-1].score)


def test_suspects_shares_its_work_with_the_monitor():
    assert not monitor.suspects(*query_and_attempt("Refunds take 10 days."))
    pair = query_and_attempt("Refunds take 77 days.")
    assert monitor.suspects(*pair)
    misses = monitor._cached_screen.cache_info().misses
    asyncio.run(monitor.Sources().check(*pair, None))
    assert monitor._cached_screen.cache_info().misses == misses


def test_sources_over_the_limit_are_reported_as_skipped(monkeypatch):
    monkeypatch.setattr(monitor, "MAX_SOURCE_CHARS", 20)
    [finding] = asyncio.run(monitor.Sources().check(*query_and_attempt(INVENTED), None))
    assert not finding.ran


def test_a_long_answer_gives_few_findings_and_says_what_was_not_read():
    text = "".join(f"Refunds take {n} days. " for n in range(100, 9000))
    start = time.process_time()
    found = asyncio.run(monitor.Sources().check(*query_and_attempt(text), None))
    assert time.process_time() - start < 2
    assert len(found) <= 20
    assert sum(not each.ran for each in found) == 1


def test_abandoned_work_stops():
    released, stopped = threading.Event(), threading.Event()

    def work():
        released.wait(10)
        try:
            screen("Part 3 costs 21.25.", (TABLE,))
        except CancelledError:
            stopped.set()

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(in_daemon(work), 0.01))
    released.set()
    assert stopped.wait(10)


def test_a_long_source_is_cut_to_the_passages_that_matter():
    filler = "The weather was mild that year. " * 200
    excerpt = passages_for("How long do refunds take?", [f"{filler}Refunds take 10 days. {filler}"], 200)
    assert "Refunds take 10 days." in excerpt
    assert len(excerpt) <= 200
    assert passages_for("Why?", [POLICY], 1000) == POLICY


PIECES = st.sampled_from([*"0123456789.,/:-[] \n%½万三٤²ﾞ", "May", "pm", "the bike ", "million", "```", "9" * 400])
TEXT = st.lists(PIECES | st.characters(), max_size=30).map("".join)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(TEXT, TEXT, TEXT)
def test_spans_lie_in_the_answer_for_any_text(answer, source, question):
    for sentence in screen(answer, (source,), question).sentences:
        start, end = sentence.span
        assert 0 <= start < end <= len(answer)
        assert all(start <= first < last <= end for first, last in sentence.missing_figures)
