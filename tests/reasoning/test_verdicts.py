"""`checked` is earned: by evidence on what is delivered, which stays with the answer."""

import json

import pytest

import think2
from tests.judges import UNSURE, with_judge
from tests.scripted import Say, last_text
from think2.reasoning.policy import Evidence, MonitorResult, Profile, Rung, Stop, builtin_policy, decide

PENS = "Ann has 6 boxes of 7 pens. How many pens has she?"
RIGHT = "6 * 7 = 42\nThe final answer is 42."
SLIP = "6 * 7 = 48\nThe final answer is 48."
POLICY = "You answer for Acme. Items may be returned within 45 days of delivery, and refunds take 10 days."


def model(*replies, program="No.", compare="YES"):
    """Gives the replies in turn, and the last for ever. Programs and comparisons are answered apart."""
    left = list(replies)

    def reply(body):
        if "Python program" in last_text(body):
            return program
        if "YES or NO" in last_text(body):
            return compare
        return left.pop(0) if len(left) > 1 else left[0]

    return reply


def ask(server, question=PENS, **options):
    with think2.Client(**server.settings) as client:
        return client.ask(question, **options)


def purposes(answer):
    return [call.purpose for call in answer.trace.calls]


def final(answer):
    return f"The final answer is {answer}."


def test_every_call_sees_the_users_text_so_memory_is_never_set_against_it(server):
    copied = "Items may be returned within 45 days of delivery. Refunds take 10 days, so please allow for that."

    def reply(body):
        knows = "45 days" in json.dumps(body["messages"])
        return copied if knows else "30 to 90 days"

    server.script(reply)
    answer = ask(server, "What is your return policy?", system=POLICY)
    assert all("45 days" in json.dumps(body["messages"]) for body in server.requests)
    assert (answer.text, [finding for finding in answer.findings if finding.is_fault]) == (copied, [])


@pytest.mark.parametrize(("days", "status"), [("30 days", "doubtful"), ("45 days", "unchecked")])
def test_a_figure_against_the_users_text_is_doubted_but_not_repaired_on_a_suspicion(server, days, status):
    said = f"You may return your items within {days} of delivery, and refunds take 10 days."
    server.script(said)
    answer = ask(server, "Tell me about your return policy.", system=POLICY, effort="low")
    assert (answer.text, answer.status, "repair" in purposes(answer)) == (said, status, False)


def test_a_refuted_answer_is_not_cleared_by_repeating_it_without_its_working(server):
    server.script(model(SLIP, final(48)))
    answer = ask(server)
    assert (answer.value, answer.status) == ("48", "doubtful")
    assert answer.confidence < 0.5
    assert any("6 * 7 is 42" in finding.message for finding in answer.findings)


def test_a_repair_that_succeeds_is_checked_and_sheds_the_fault(server):
    server.script(model(SLIP, RIGHT, program="answer = 6 * 7"))
    answer = ask(server)
    assert (answer.value, answer.status) == ("42", "checked")
    assert purposes(answer) == ["draft", "repair", "program"]
    assert not any(finding.is_fault for finding in answer.findings)


def test_a_copy_of_a_text_whose_claims_failed_is_doubted_too(server):
    text = "The Eiffel Tower stands in Rome, where it was built for a great fair, and it is made of iron throughout."

    def reply(body):
        if "Q:" in last_text(body):
            return "Q: In which city does the Eiffel Tower stand?\nA: Rome"
        if "YES or NO" in last_text(body):
            return "NO" if "Paris" in last_text(body) else "YES"
        return "Paris" if "In which city" in last_text(body) else text

    server.script(reply)
    assert ask(server, "Explain where the Eiffel Tower stands.", effort="high").status == "doubtful"


@pytest.mark.parametrize(
    ("steps", "status"),
    [("6 * 7 = 48. So 48.", "doubtful"), ("6 * 7 = 48. No, 6 * 7 is 42. The label says 8 a box: 48.", "checked")],
)
def test_a_false_step_in_the_thinking_counts_if_the_reply_relies_on_it(server, steps, status):
    server.script(model(Say(final(48), reasoning={"reasoning_content": steps})))
    assert ask(server).status == status


@pytest.mark.parametrize(("written", "status"), [("340.05", "doubtful"), ("304.05", "checked")])
def test_the_verdict_and_the_users_checks_are_on_the_json(server, written, status):
    seen = []

    def record(value, text):
        seen.append(text)

    witnesses = model("300 + 4.05 = 304.05\n" + final(304.05), program="answer = 300 + 4.05")
    server.script(
        with_judge(UNSURE, lambda body: f'{{"total": {written}}}' if "response_format" in body else witnesses(body))
    )
    schema = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
    question = "A desk costs 300 and its screws 4.05. How much is that in all?"
    answer = ask(server, question, schema=schema, checks=[record])
    assert (answer.parsed, answer.status) == ({"total": float(written)}, status)
    assert answer.text in seen


def not_negative(value, text):
    return "It cannot be negative." if float(value) < 0 else None


def test_passing_a_sanity_check_does_not_end_the_search(server):
    server.script(model(final(9999), RIGHT, program="answer = 6 * 7"))
    answer = ask(server, checks=[not_negative])
    assert (answer.value, answer.status) == ("42", "checked")


@pytest.mark.parametrize(("repair", "expected"), [(final(-42), ("-42", "doubtful")), (RIGHT, ("42", "checked"))])
def test_a_check_vetoes_however_many_agree(server, repair, expected):
    server.script(model(final(-42), repair))
    answer = ask(server, checks=[not_negative])
    assert (answer.value, answer.status) == expected


def test_a_check_that_is_declared_a_proof_ends_the_search(server):
    def divides_back(value, text):
        return float(value) / 7 == 6

    divides_back.proof = True
    server.script(RIGHT)
    answer = ask(server, checks=[divides_back])
    assert (answer.status, answer.usage.calls) == ("checked", 1)


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("3.2 MB", "3.2 GB", False),
        ("a 4% increase", "a 4% decrease", False),
        ("2 hours 15 minutes", "2 hours 45 minutes", False),
        ("999", "1000", False),
        ("3.2 GB", "3,200 MB", True),
        ("42.16 km", "42.2 km", True),
        ("42.2 km", "42.165 km", True),
    ],
)
def test_attempts_agree_by_value_unit_direction_and_precision(server, one, other, agree):
    server.script(model(final(one), final(other), "I cannot say."))
    answer = ask(server, "How much is it by the ledger?", kind="number", effort="low")
    assert answer.status == ("checked" if agree else "doubtful")


@pytest.mark.parametrize(
    ("said", "value", "printed"), [("2 hours 15 minutes", "2.25", "2 hours 15 minutes"), ("a 4% decrease", None, "4%")]
)
def test_a_bare_answer_keeps_its_unit_and_direction(server, cli, said, value, printed):
    server.script(model(final(said)))
    question = "How much did the trip change by?"
    out = cli("ask", question, *server.flags).out
    assert printed in out
    assert ("decrease" in out) == ("decrease" in said)
    if value:
        answer = ask(server, question)
        assert (answer.value, answer.unit) == (value, "hours")


CALCULATIONS = [
    ("What is 17.5% of $2,340?", "17.5% of $2,340 is **$419.50**", "17.5% of $2,340 is **$409.50**"),
    ("What is 1234 * 5678?", "That gives 7,006,552", "That gives 7,006,652"),
    ("What date is 45 days after 2025-03-03?", final("2025-04-18"), final("2025-04-17")),
    ("Multiply 17 by 23.", final(381), final(391)),
    ("Convert 26.2 miles to km.", final("44.2 km"), final("42.16 km")),
    ("Berechne 17 mal 23.", "Das ergibt 381.", "Das ergibt 391."),
]


@pytest.mark.parametrize(("question", "wrong", "right"), CALCULATIONS)
def test_a_calculation_is_computed(server, question, wrong, right):
    server.script(model(wrong))
    assert ask(server, question).status == "doubtful"
    server.script(model(wrong, right))
    repaired = ask(server, question)
    assert (repaired.status, repaired.text) == ("checked", right)
    server.script(model(right))
    proved = ask(server, question)
    assert (proved.status, proved.usage.calls) == ("checked", 1)


@pytest.mark.parametrize(
    ("question", "options", "reply"),
    [
        ("Find the smallest prime greater than 100.", {}, final(101)),
        ("Capital of Peru", {"kind": "text"}, final("Lima")),
    ],
)
def test_a_request_needs_no_question_mark_to_be_regulated(server, question, options, reply):
    server.script(model(reply))
    answer = ask(server, question, **options)
    assert answer.status == "checked"
    assert answer.usage.calls > 1


@pytest.mark.parametrize("greeting", ["¡Hola!", "Guten Morgen", "你好", "Thanks, that helps."])
def test_a_greeting_costs_one_call_in_any_language(server, greeting):
    server.script("🙂")
    assert ask(server, greeting).usage.calls == 1


@pytest.mark.parametrize(("effort", "status"), [("medium", "unchecked"), ("high", "checked")])
def test_the_reply_is_in_the_users_language(server, effort, status):
    spanish = "La capital de Australia es Canberra."
    witnesses = model(final("Canberra"))
    server.script(lambda body: spanish if last_text(body).endswith("Australia?") else witnesses(body))
    answer = ask(server, "¿Cuál es la capital de Australia?", effort=effort)
    assert (answer.text, answer.status) == (spanish, status)


def test_a_how_to_is_piped_whole(server, cli):
    reply = "Use this:\n\n```sql\nSELECT * FROM orders ORDER BY total DESC LIMIT 5;\n```\n\nThat gives the top 5."
    server.script(model(reply))
    assert cli("ask", "How do I get the 5 largest orders in Postgres?", *server.flags).out.strip() == reply


def test_code_without_tests_is_left_to_the_profile(server, tmp_path):
    policy = builtin_policy([Rung(name="draft", model="scripted", prompt="cot", thinking=False)])
    policy = policy.model_copy(update={"fitted": True, "abstain_below": 0.99})
    Profile(policy=policy, effort=0.5, max_error=0.05).save(tmp_path / "profile.json")
    server.script("```python\ndef double(x):\n    return 2 * x\n```")
    answer = ask(server, "Write a Python function that doubles x.", profile=tmp_path / "profile.json")
    assert answer.status == "abstained"
    assert answer.confidence < 0.99


@pytest.mark.parametrize("base", [-3, -1, 0, 1, 3])
@pytest.mark.parametrize("answers", ["a", "aa", "ab", "aab", "abc", "aabbc"])
@pytest.mark.parametrize("doubted", [False, True])
def test_under_a_profile_status_and_confidence_tell_one_story(base, answers, doubted):
    policy = builtin_policy([Rung(name="draft", model="m", prompt="cot", max_attempts=len(answers))])
    weights = policy.weights.model_copy(update={"confidence": policy.weights.confidence | {"base": base}})
    policy = policy.model_copy(update={"fitted": True, "weights": weights, "repair": False})
    monitors = {"arithmetic": MonitorResult(verdict="doubts", score=-1.5, faults=1)} if doubted else {}
    stop = decide(policy, [Evidence(rung="draft", answer=answer, monitors=monitors) for answer in answers], 0.5)
    assert isinstance(stop, Stop)
    assert (stop.status == "doubtful") == (stop.confidence < 0.75)


def test_the_repair_of_a_calculation_is_not_shown_the_false_working(server):
    server.script("March has 40 days, so it is early.\nThe final answer is 2025-04-08.", final("2025-04-17"))
    answer = ask(server, "What date is 45 days after 2025-03-03?")
    assert (purposes(answer), answer.status) == (["draft", "repair"], "checked")
    assert "40 days" not in str(server.requests[1]["messages"])


def test_claims_that_fail_twice_end_the_search_and_the_repair_ends_in_the_users_language(server):
    question = "¿Cuál es la capital de Australia?"

    def reply(body):
        if "quiz questions" in last_text(body):
            return "Q: When did Canberra become the capital?\nA: 1913"
        return "In 1927." if "a few words" in last_text(body) else "La capital de Australia es Canberra, desde 1913."

    server.script(reply)
    answer = ask(server, question, effort="high")
    made = [call for call in answer.trace.calls if call.purpose in ("draft", "repair", "deliberate")]
    assert ([call.purpose for call in made], answer.status) == (["draft", "repair"], "doubtful")
    assert made[1].messages[-1]["content"].endswith(question)
