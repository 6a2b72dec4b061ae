import json
import random
import re

import pytest

import think2
from tests.scripted import Say, arithmetic

QUESTIONS = 96


def shaky(body):
    """Right on even sums. On odd ones it guesses, at length."""
    first = int(re.search(r"(\d+) \+", str(body["messages"]))[1])
    guess = random.Random(f"{body.get('seed')}{body['messages']}").randrange(10**6)
    return Say(f"The final answer is {guess}.", usage=(10, 50)) if first % 2 else arithmetic(body)


@pytest.fixture
def calibrate(cli, server, tmp_path, quick_fit):
    data = tmp_path / "sums.csv"
    data.write_text(
        "Question;Answer\n" + "".join(f"How many is {n} + 1000 pens less none?;{n + 1000}\n" for n in range(QUESTIONS))
    )
    server.script(shaky)
    return lambda *flags: cli("calibrate", data, "--out", tmp_path / "p.json", "--samples", 2, *server.flags, *flags)


def test_calibrate_then_ask_abstains_where_the_model_guesses(cli, calibrate, server, tmp_path, caplog):
    assert calibrate().code == 0
    assert len(server.requests) == QUESTIONS * 3 * 2
    refit = calibrate("--max-error", 0.15, "--html", tmp_path / "p.html")
    assert (refit.code, len(server.requests)) == (0, QUESTIONS * 3 * 2)
    assert "<svg" in (tmp_path / "p.html").read_text(encoding="utf-8")

    profile = ["--profile", tmp_path / "p.json", *server.flags]
    sure = json.loads(cli("ask", "How many is 500 + 2 pens less none?", "--json", *profile).out)
    assert (sure["value"], sure["calibrated"]) == ("502", True)
    assert sure["confidence"] > 0.8
    unsure = cli("ask", "How many is 501 + 2 pens less none?", *profile)
    assert (unsure.code, unsure.out) == (3, "")

    for change, named in [
        (("-m", "other"), "models"),
        (("--effort", "high"), "effort"),
        (("--system", "Be terse."), "system prompts"),
        (("-s", "cot"), "only to auto"),
        (("--max-calls", 9), "max calls"),
    ]:
        result = cli("ask", "How many is 500 + 2 pens less none?", "--json", *profile, *change)
        assert json.loads(result.out)["calibrated"] is False
        assert named in result.err

    seen = cli("eval", tmp_path / "sums.csv", "-s", "auto", "--limit", 10, "--out", tmp_path / "run", *profile)
    assert "fitted" in seen.out
    assert {row["outcome"] for row in think2.Run(tmp_path / "run").rows()} == {"correct", "abstained"}


def test_too_little_data_is_refused_before_any_call(calibrate, server):
    result = calibrate("--max-error", 0.01)
    assert (result.code, server.requests) == (2, [])
    assert re.search(r"needs at least \d+", result.err)


def test_another_file_is_never_overwritten(calibrate, server, tmp_path):
    result = calibrate("--out", tmp_path / "sums.csv")
    assert (result.code, server.requests) == (2, [])


def test_more_samples_pay_only_for_the_further_attempts(calibrate, server):
    assert calibrate("--limit", 20).code == calibrate("--limit", 20, "--samples", 3).code == 0
    assert len(server.requests) == 20 * (2 * 3 + 2)


def thinks_at_length(*, draft_is_wrong):
    """`plain` is right and dear. With a thinking switch the model is brief, and wrong where the test says so."""

    def reply(body):
        first = int(re.search(r"(\d+) \+", str(body["messages"]))[1])
        if "chat_template_kwargs" not in body:
            return Say(arithmetic(body), usage=(10, 990))
        return "The final answer is 1." if draft_is_wrong(first) else arithmetic(body)

    return reply


def test_match_picks_the_least_effort_that_is_no_worse_and_says_what_it_saves(calibrate, server, tmp_path):
    server.script(thinks_at_length(draft_is_wrong=lambda first: False))
    prices = ["--input-price", 1, "--output-price", 4]
    forecast = calibrate("--match", "plain", "--dry-run", *prices)
    assert (forecast.code, server.requests, list(tmp_path.glob("p*"))) == (0, [], [])
    assert "Estimated cost" in forecast.out

    result = calibrate("--match", "plain", *prices)
    said = " ".join(result.out.split())
    assert result.code == 0
    assert re.search(rf"Total {2 * QUESTIONS} {len(server.requests):,} ", " ".join(forecast.out.split()))
    assert re.search(r"plain 100\.0 .* 1,000 1\.0 3\.97", said)
    assert "100.0% right against 100.0%, for 1% of its cost" in said
    answer = think2.ask("How many is 500 + 2 pens less none?", profile=tmp_path / "p.json", **server.settings)
    assert (answer.usage.calls, answer.calibrated) == (1, True)


def test_match_says_when_the_data_show_none(calibrate, server):
    server.script(thinks_at_length(draft_is_wrong=lambda first: first % 8 == 0))
    worse = calibrate("--match", "plain", "--samples", 1)
    assert worse.code == 1
    assert "mends 0 of plain's answers and spoils 12. Keep plain" in " ".join(worse.out.split())
    assert calibrate("--match", "plain", "--max-error", 0.1).code == 2


def test_match_says_how_many_questions_would_show_it(calibrate, server):
    server.script(thinks_at_length(draft_is_wrong=lambda first: False))
    few = calibrate("--match", "plain", "--limit", 30, "--samples", 1)
    assert few.code == 1
    assert re.search(r"About \d\d questions like these would show it; there are 30", " ".join(few.out.split()))
