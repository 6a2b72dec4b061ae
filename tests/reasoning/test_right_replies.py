"""Replies that look faulty to code and are right, and wrong ones that hold the right figures."""

import pytest

import think2
from tests.judges import by_words, judge, with_judge
from tests.proxy.replies import call_to, calling
from tests.scripted import last_text

TUTOR = "You are a tutor. Give a hint, never the answer."


def ask(server, question, *replies, program="", figures="NONE", intent="SLIP", **options):
    left = list(replies)

    def answer(body):
        said = last_text(body)
        if "short Python program" in said:
            return f"```python\n{program}\n```" if program else "NONE"
        if "Which figures does this reply" in said:
            return figures
        return intent if "SLIP or MEANT" in said else left.pop(0) if len(left) > 1 else left[0]

    server.script(answer)
    return think2.ask(question, **server.settings, **options)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Write a true or false quiz for my 8 year old.", "True or false?\n\n1. 6 × 7 = 42\n2. 9 + 8 = 16"),
        ("Give me a slogan for our merger.", "Together, 1 + 1 = 3."),
        ("Plot a line in Jupyter.", "```python\nimport matplotlib.pyplot as plt\n%matplotlib inline\n```"),
        ("Add type hints to the first line.", "```python\ndef add(a: int, b: int) -> int:\n```"),
    ],
)
def test_what_is_meant_is_left_alone_and_a_slip_is_repaired(server, question, reply):
    meant = ask(server, question, reply, "Mended.", intent="MEANT")
    assert (meant.text, meant.status) == (reply, "unchecked")
    assert ask(server, question, reply, "Mended.").text == "Mended."


def test_a_false_step_that_the_model_excuses_is_still_outvoted(server):
    question, right = "Ann has 6 boxes of 7 pens. How many pens has she?", "She has 6 * 7 = 42 pens."
    options = {"intent": "MEANT", "program": "answer = 6 * 7", "figures": "41 pens"}
    assert ask(server, question, "She has 6 * 7 = 41 pens.", right, **options).text == right


@pytest.mark.parametrize(
    ("question", "reply", "program"),
    [
        ("What is 12 * 15?", "Start with 12 × 10. What do you get?", "answer = 12 * 15"),
        ("What is 12 * 15?", "I can only help with orders, so call us on 555 0100.", "answer = 12 * 15"),
        ("A $40 shirt is 25% off. What does it cost?", "40 ÷ 4 = 10 dollars off. What is left?", "answer = 40 * 0.75"),
    ],
)
def test_a_reply_that_was_told_to_give_no_answer_is_left_alone(server, question, reply, program):
    answer = ask(server, question, reply, "It is 180.", program=program, system=TUTOR)
    assert (answer.text, answer.value, answer.status) == (reply, reply, "unchecked")
    assert answer.usage.calls <= 4


@pytest.mark.parametrize(
    ("reply", "figures", "status"),
    [
        ("The tip is $16 and the total is $96.", "unasked", "checked"),
        ("The total is $96, with a tip of $16.", "$16, $96", "checked"),
        ("The tip is $96 and the total is $16.", "$96, $16", "unchecked"),
    ],
)
def test_results_must_answer_their_own_part_of_the_question(server, reply, figures, status):
    question = "The bill is $80. What is a 20% tip, and what is the total?"
    answer = ask(server, question, reply, program="answer = [80 * 0.2, 80 * 1.2]", figures=figures)
    assert (answer.text, answer.status) == (reply, status)


def test_each_of_a_programs_results_may_have_a_unit(server):
    question = "Jars are 12 oz for $3.60 and 20 oz for $5.40. What does an ounce cost in each?"
    program = 'answer = [3.6 / 12, 5.4 / 20]\nunit = ["dollars", "dollars"]'
    assert ask(server, question, "It costs 30 cents and 27 cents.", program=program).status == "checked"


@pytest.mark.parametrize(
    ("request_text", "amount", "line", "is_sent"),
    [
        ("Envía doscientos cincuenta euros.", 250, "<q>doscientos cincuenta euros</q> supported", True),
        ("Pay for two weeks, $15 every day.", 210, "<q>$15 every day</q> <calc>14 * 15</calc> derived", True),
        ("Send $90 plus 20%.", 108, "<q>$90 plus 20%</q> <calc>90 * 1.2</calc> derived", True),
        ("Pay for two weeks, $15 every day.", 510, "<q>$15 every day</q> <calc>14 * 15</calc> derived", False),
        ("Pay for two weeks, $15 every day.", 510, "<q>$15 every day</q> <calc>510</calc> derived", False),
        ("Pay for two weeks, $15 every day.", 510, "<q>$15 every day</q> supported", False),
    ],
)
def test_the_judge_clears_an_amount_unless_code_can_see_that_its_evidence_fails(
    server, request_text, amount, line, is_sent
):
    tools = [{"type": "function", "function": {"name": "pay", "parameters": {"properties": {"amount": {}}}}}]
    server.script(with_judge(judge(by_words({"": line})), calling(call_to("pay", amount=amount))))
    assert bool(think2.ask(request_text, tools=tools, **server.settings).tool_calls) == is_sent


def test_with_no_judge_a_persona_is_no_reason_to_doubt_what_the_model_recalls():
    persona = "You are a senior engineer. Answer briefly, prefer the standard library, and say when you are unsure."
    reply = "PostgreSQL listens on port 5432."
    assert think2.check("Which port does it use?", reply, system=persona, max_calls=0).status == "unchecked"


def test_a_program_that_repeats_itself_is_stopped_early_and_counts_for_nothing():
    class Looping:
        name = "looping"

        async def stream(self, request):
            is_program = "Python program" in request.messages[-1]["content"]
            for piece in ["```python\n", *["answer = 6 * 8\n"] * 100] if is_program else ["She has 6 * 7 = 42 pens."]:
                yield think2.Delta(piece)
            yield think2.Finish()

    answer = think2.ask("Ann has 6 boxes of 7 pens. How many pens has she?", model=Looping())
    program = answer.trace.calls[1]
    assert (answer.value, answer.status, program.finish_reason) == ("42", "checked", "loop")
    assert len(program.text) < 600
