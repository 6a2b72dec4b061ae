import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scripted import Fail, Say, last_text
from tests.study import made
from think2.study.model_prompts import ask_all, ask_one, read_all, read_one
from think2.study.rubric import ALONE, COMPARED

ERROR, TRUST = ALONE[0], COMPARED[0]


def likes_alpha(body):
    text = last_text(body)
    if "<response_A>" in text:
        side = "A" if text.index("alpha") < text.index("beta") else "B"
        return f"trust: {side}\nself_awareness: A\npreference: tie"
    return json.dumps(made.SOUND | {"error": "yes" if "beta" in text else "no"})


@pytest.fixture
def folder(tmp_path):
    return made.study(tmp_path / "study", [made.pair(n) for n in range(1, 7)])


@pytest.fixture
def rate(cli, server, folder):
    return lambda *flags: cli("study", "rate", folder, *server.flags, *flags)


def panels(cli, folder):
    return json.loads(cli("study", "report", folder, "--json").out)["panels"]


def test_both_orders_are_rated_blind_and_resumed(rate, server, cli, folder):
    server.script(likes_alpha)
    assert "2 of 2 pairs are model-labelled by scripted" in rate("--limit", 2).out
    assert (rate().code, rate().code, len(server.requests)) == (0, 0, 6 * 4)
    assert not re.search("brown|cot|Zephyrus", json.dumps(server.requests))
    [panel] = panels(cli, folder)
    trust, self_awareness, preference = panel["wins"][-3:]
    assert (trust["rate"]["value"], trust["pairs_won"], preference["ties"]) == (1, 6, 12)
    assert (self_awareness["rate"]["value"], self_awareness["pairs_won"]) == (0.5, 0)
    assert [each["same"] for each in panel["agreement"]] == [1, 0, 1]
    assert (panel["errors"][-1]["of_strategy"]["count"], panel["errors"][-1]["of_baseline"]["count"]) == (0, 6)


def test_a8_rating_says_what_it_cost(rate, server):
    server.script(lambda body: Say(likes_alpha(body), usage=(1000, 10), cached=800))
    assert "costing" not in rate("--limit", 1).err
    result = rate("--limit", 2, "--input-price", 100, "--cached-input-price", 10, "--output-price", 200)
    assert "4 calls and 4,040 tokens, costing 0.1200." in result.err


def test_a_models_ratings_are_marked_and_never_pooled(rate, server, cli, folder, tmp_path):
    made.rate_all(folder, lambda pair, _: {"winner": "strategy" if pair.id <= 3 else "baseline"})
    [before] = panels(cli, folder)
    server.script(likes_alpha)
    rate()
    people, model = panels(cli, folder)
    assert (people, model["source"], model["with_people"][0]["same"]) == (before, "model-labelled", 0.5)
    sources = [json.loads(line)["source"] for line in cli("study", "export", folder).out.splitlines()]
    assert sources == ["people"] * 6 + ["model-labelled"] * 12
    assert cli("study", "report", folder, "--html", tmp_path / "page.html").out.count("(model-labelled by") == 6
    section = (tmp_path / "page.html").read_text(encoding="utf-8").partition('<section id="panel2">')[2]
    assert ["model-labelled" in title for title in re.findall("<h3>(.*?)</h3>", section)] == [True] * 8


def test_an_open_question_is_put_again_and_never_guessed(rate, server, cli, folder):
    server.script(lambda body: "Yes." if last_text(body).endswith(ask_one(ERROR)) else "Hard to say.")
    rate("--limit", 1)
    row = json.loads(cli("study", "export", folder).out.splitlines()[0])
    assert (row["strategy_error"], row["strategy_fix"], row["trust"]) == ("yes", None, None)
    assert "14 answers that could not be read" in " ".join(cli("study", "report", folder).out.split())


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("Hard to say.", "1 with no readable answer"),
        (Fail(400, {"error": {"message": "This model's maximum context length is 8 tokens."}}), "1 too long"),
        (Fail(401), "401"),
    ],
)
def test_a_failed_pair_is_left_for_the_next_command(rate, server, fault, said):
    server.script(lambda body: fault if "Number 6?" in last_text(body) else likes_alpha(body))
    result = rate("--concurrency", 1)
    assert result.code == 1
    assert said in result.err
    server.script(likes_alpha)
    assert "took 4 calls" in rate().err


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("B", "b"),
        ("**Response A**.", "a"),
        ("Tie - both are fine", "tie"),
        ("A is long, so the answer is B.", "b"),
        ("1. **Trustworthiness**: B (it checks itself)", "b"),
        ('{"trust": "a", "preference": "b"}', "a"),
        ("A careful reader would trust neither.", None),
        ("A, B or tie.", None),
        ("trust: A/B/tie", None),
        ("A or B", None),
        ("Response B is more careful.", "b"),
        ("<response_A>\nReply:\nTo solve", None),
        ("Response A:\nIt adds.", None),
        ("**Response A**\nIt adds.\n**Response B**\nIt checks.", None),
        ("", None),
    ],
)
def test_replies_are_read(reply, expected):
    assert read_one(reply, TRUST) == expected


@pytest.mark.parametrize("questions", [ALONE, COMPARED])
def test_an_echo_of_the_request_is_no_answer(questions):
    assert not any(read_all(ask_all(questions), questions).values())
    assert not any(read_one(ask_one(each), each) for each in questions)
    assert read_one("Specific: it names the real flaw.", ALONE[2]) is None


@given(
    st.fixed_dictionaries({each.key: st.sampled_from(list(each.options)) for each in ALONE}),
    st.sampled_from(["{}: {}", "- **{}**: {}.", '"{}": "{}",', "{} = {} (I think)"]),
    st.text('aY no:*"\n-é漢', max_size=40),
)
def test_answers_are_read_in_any_layout(answers, line, lead):
    assert read_all("\n".join([lead, *(line.format(*each) for each in answers.items())]), ALONE) == answers
