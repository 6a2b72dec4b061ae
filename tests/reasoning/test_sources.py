"""What counts as a source, and what the screen makes of it."""

import pytest

import think2
from tests.judges import judge, with_judge
from tests.scripted import Fail, last_text
from think2.client.questions import make_query

POLICY = "Items may be returned within 45 days of delivery. Refunds go to the original card. Sale items are final."
QUESTION = "Explain the return policy."
TRUE = "Items may be returned within 45 days of delivery."
INVENTED = f"{TRUE} Refunds take 5-7 business days."
SUPPORTING = judge(lambda _: "<q>returned within 45 days</q> supported")


def check(answer, question=QUESTION, **options):
    return think2.check(question, answer, max_calls=0, **(options or {"sources": [POLICY]}))


def ask(server, question=QUESTION, escalate_to=None, system=POLICY, **options):
    with think2.Client(**server.settings, escalate_to=escalate_to) as client:
        return client.ask(question, system=system, **options)


def faults(answer):
    return [finding for finding in answer.findings if finding.is_fault]


def purposes(answer):
    return [call.purpose.split()[0] for call in answer.trace.calls]


def test_a_changed_figure_is_found_with_its_span():
    verdict = check("Sure! Items may be returned within 30 days of delivery.")
    [fault] = faults(verdict)
    assert (verdict.status, verdict.usage.calls, fault.check) == ("doubtful", 0, "sources")
    assert verdict.text[slice(*fault.span)] == "30"


def test_word_overlap_raises_the_confidence_but_never_earns_checked():
    true, invented = check(TRUE), check(f"{TRUE} Our couriers collect bulky furniture from your doorstep for free.")
    assert true.status == "unchecked"
    assert true.confidence > 0.8 > 0.6 > invented.confidence


@pytest.mark.parametrize(
    ("system", "question", "is_source"),
    [
        (POLICY, "How long does shipping take?", True),
        ("You are Acme's bot. Tell customers that refunds take 14 days.", "Hi, how long?", True),
        ("Du bist ein Assistent. Rückgaben sind 45 Tage lang möglich.", "Wie lange dauert der Versand?", True),
        ("你是客服。商品可在45天内退货。", "运费多少？", True),
        ("You are a helpful assistant. Be concise.", "Who wrote Emma?", False),
        ("Bądź uprzejmy i zwięzły.", "Kto napisał Lalkę?", False),
    ],
)
def test_a_system_prompt_is_a_source_unless_it_is_a_short_line(system, question, is_source):
    assert make_query(question, system=system).source_texts == ((system,) if is_source else ())


LONG = " ".join([POLICY] * 3)


@pytest.mark.parametrize(
    ("message", "is_source"),
    [
        (f"<context>{POLICY}</context> Can I return it?", True),
        (f"Context:\n{POLICY}\n\nQuestion: Can I return it?", True),
        (f"Can I return it?\n{LONG}", True),
        (f"Streść to:\n\n{LONG}", True),
        ("Why is this slow?\n```js\n" + "let total = add(total, 1);\n" * 30 + "```", False),
        ("Context: I am a student writing about Australia.\n\nWhat is its capital?", False),
        ("Who wrote Emma?", False),
    ],
)
def test_a_document_in_the_users_message_is_a_source(message, is_source):
    assert bool(make_query(message).source_texts) == is_source


@pytest.mark.parametrize("kind", ["number", None])
def test_a_long_word_problem_is_no_source(server, kind):
    problem = "Ann has 6 boxes of 7 pens. " * 15 + "\n\nHow many pens has she?"
    server.script("She has 630 pens in all.", "answer = 15 * 6 * 7")
    answer = ask(server, problem, system=None, kind=kind)
    assert (answer.status, purposes(answer)) == ("checked", ["draft", "program"])
    assert "sources" not in {finding.check for finding in answer.findings}


def test_a_tools_result_is_a_source_and_the_models_earlier_words_are_not():
    call = {"id": "1", "type": "function", "function": {"name": "order", "arguments": "{}"}}
    chat = [
        {"role": "user", "content": "Where is my order 7731?"},
        {"role": "assistant", "content": "It costs $90.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"status": "shipped", "total": 84.5}'},
    ]
    assert make_query(chat).source_texts == (chat[-1]["content"],)


def test_what_is_not_meant_to_be_in_the_documents_is_not_held_to_them():
    tips = "Open with a warmer greeting. Add 3 examples. Close with a friendly signature."
    advice = check(tips, f"Any tips on this?\n\n{LONG}", sources=None)
    total = check("A week has 7 days, so 3 * 7 * 2 = 42.", "How many pills is 2 a day for 3 weeks?", system=POLICY)
    assert not faults(advice) + faults(total)


def test_files_are_read_and_bad_ones_named(tmp_path):
    (tmp_path / "terms.md").write_text(POLICY, encoding="utf-16")
    assert check(INVENTED, sources=[tmp_path / "terms.md"]).status == "doubtful"
    for bad, message in [(tmp_path / "gone.md", "gone.md"), (tmp_path, "folder"), ("x " * 2_000_001, "4,000,000")]:
        with pytest.raises(think2.UsageError, match=message):
            check(TRUE, sources=[bad])


@pytest.mark.parametrize("question", [QUESTION, "How long do refunds take?", "How many days do refunds take?"])
def test_neither_the_judge_nor_agreement_clears_what_the_sources_lack(server, question):
    said = "Refunds take 17 business days.\nFinal answer: 17 business days"
    server.script(with_judge(SUPPORTING, said))
    answer = ask(server, question, effort="high")
    assert (answer.status != "checked", answer.text) == (True, said)


@pytest.mark.parametrize("question", ["How long does shipping take?", "How many days does shipping take?"])
def test_the_documents_do_not_say_is_a_good_answer(server, question):
    said = "The policy does not say how long shipping takes."
    server.script(with_judge(judge(lambda _: "none"), said))
    answer = ask(server, question)
    assert (answer.text, answer.status, answer.usage.calls) == (said, "unchecked", 2)
    assert answer.confidence > 0.8


@pytest.mark.parametrize("limit", [{"effort": "low"}, {"max_calls": 1}])
def test_the_judge_is_called_only_as_effort_and_caps_allow(server, limit):
    server.script(TRUE)
    answer = ask(server, **limit)
    assert (answer.status, answer.usage.calls) == ("unchecked", 1)


def test_the_stronger_model_judges(server):
    server.script(with_judge(SUPPORTING, TRUE))
    assert (ask(server, escalate_to="strong").status, server.requests[1]["model"]) == ("checked", "strong")


def test_a_data_files_context_is_a_source(server, tmp_path):
    contradicting = judge(lambda _: "<q>Returns: 45 days</q> contradicted: no")
    server.script(with_judge(contradicting, "Returns are open for 30 days.\nFinal answer: 30 days"))
    rows = [{"question": "How long are returns open?", "context": "Returns: 45 days.", "answer": "45 days"}]
    with think2.Client(**server.settings) as client:
        run = client.evaluate(rows, strategies=["auto"], out=tmp_path / "run")
    assert [row["status"] for row in run.rows()] == ["doubtful"]
    assert str(server.requests[0]).count("Returns: 45 days.") == 1


@pytest.mark.parametrize("strategy", ["vote", "cot"])
def test_a_named_strategy_does_not_pass_what_the_sources_lack(server, strategy):
    server.script("Refunds take 7 business days.\nThe final answer is 7.")
    assert ask(server, "How many days do refunds take?", strategy=strategy).status != "checked"


def test_sources_too_long_for_the_model_are_searched(server):
    filler = " ".join(f"Branch {n} stocks garden tools." for n in range(3000))
    too_long = Fail(400, {"error": {"message": "too long", "code": "context_length_exceeded"}})
    server.script(lambda body: too_long if len(last_text(body)) > 20_000 else TRUE)
    answer = ask(server, "Explain when items may be returned.", system=None, sources=[filler, POLICY], max_calls=1)
    assert (answer.text, answer.status, answer.usage.calls) == (TRUE, "unchecked", 1)
    assert TRUE in last_text(server.requests[-1])
    server.script(too_long)
    with pytest.raises(think2.ModelError):
        ask(server, sources=[filler])


def test_a_bare_yes_has_no_words_to_raise_its_confidence():
    assert check("Yes.", "Can I return a sale item?").confidence is None
