"""`watch`, and the watching of `auto`, through the doors that users take."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import think2
from tests.thinker import Thinker, steps
from think2.cli.story import Story

QUESTION = "A box holds 3 red pens and 4 blue pens. How many pens does it hold?"
SETTLES = steps("5?", "7", "7", "7", "7", "7")
ROWS = [{"question": f"{QUESTION} (box {n})", "answer": 7} for n in range(24)]


class AlwaysThinks(Thinker):
    def _output(self, request):
        return super()._output(replace(request, thinking=None))


def test_watch_gives_the_reply_for_fewer_tokens_and_counts_every_request():
    model = Thinker(SETTLES)
    answer = think2.ask(QUESTION, model=model, strategy="watch", input_price=0, output_price=2)
    [call] = answer.trace.calls
    assert (answer.text, answer.value, answer.status) == ("The final answer is 7.", "7", "unchecked")
    assert call.messages == [{"role": "user", "content": QUESTION}]
    assert [(probe.answer, probe.stopped) for probe in call.probes] == [("5", False), ("7", True)]
    assert answer.usage.completion_tokens == model.generated
    assert answer.usage.prompt_tokens == pytest.approx(model.prompts, rel=0.1)
    assert answer.usage.cost == model.generated * 2 / 1e6
    whole = think2.ask(QUESTION, model=Thinker(SETTLES), strategy="plain", thinking=True)
    assert model.generated < whole.usage.completion_tokens / 2


def test_the_terminal_shows_each_probe_and_the_stop(capsys):
    with think2.Client(model=Thinker(SETTLES)) as client, Story() as story:
        for event in client.stream(QUESTION, strategy="watch"):
            story.tell(event)
        story.show_verdict(event.answer)
    *_, first, second = (line for line in capsys.readouterr().err.splitlines() if "tokens: " in line)
    assert first.startswith("? After ")
    assert second.endswith("7, 99% settled. Thinking stops here.")


def test_auto_watches_a_model_that_cannot_stop_thinking():
    answer = think2.ask(QUESTION, kind="number", model=AlwaysThinks(SETTLES))
    assert (answer.value, answer.status) == ("7", "checked")
    assert all(call.stopped_early for call in answer.trace.calls if call.purpose == "draft")
    assert answer.trace.calls[0].stopped_early


def test_without_a_kind_auto_watches_once_the_first_reply_has_given_a_number():
    answer = think2.ask(QUESTION, model=AlwaysThinks(SETTLES))
    assert (answer.value, answer.status, answer.trace.thinking) == ("7", "checked", SETTLES)
    assert [call.stopped_early for call in answer.trace.calls if call.purpose == "draft"] == [False, True]


@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "plain"},
        {"strategy": "brown"},
        {"strategy": "watch", "kind": "code"},
        {"strategy": "watch", "tools": [{"type": "function", "function": {"name": "count"}}]},
    ],
)
def test_what_a_boxed_answer_cannot_stand_for_is_not_probed(options):
    model = Thinker(SETTLES)
    model.takes_extra = True
    assert think2.ask(QUESTION, model=model, **options).trace.thinking == SETTLES


@pytest.mark.parametrize("fault", [{"prefills": "ignored"}, {"logprobs": False}, {}])
def test_a_model_that_cannot_be_probed_is_named_once_over_many_questions(fault, caplog):
    model = Thinker(SETTLES, **fault)
    model.can_prefill = bool(fault)
    for _ in range(3):
        model.requests.clear()
        assert think2.ask(QUESTION, model=model, strategy="watch").trace.thinking == SETTLES
    assert len(model.requests) == 1
    assert ["not stopped early" in said for said in caplog.messages] == [True]


def test_a_likely_answer_is_taken_before_the_cap_cuts_the_thinking_off(monkeypatch):
    monkeypatch.setattr("tests.thinker.SURE", -0.02)

    def ask(answer, **options):
        return think2.ask(QUESTION, model=Thinker(steps(*[answer] * 20)), strategy="watch", **options)

    assert not ask("7").trace.calls[0].stopped_early
    capped = ask("7", max_tokens=1000)
    assert (capped.value, capped.trace.calls[0].probes[-1].is_late) == ("7", True)
    assert ask("7?", max_tokens=1000).stop_reason == "truncated"


def test_prices_space_the_probes_out():
    def probes(**prices):
        answer = think2.ask(QUESTION, model=Thinker(steps(*["5?"] * 25)), strategy="watch", **prices)
        return len(answer.trace.calls[0].probes)

    assert probes() > 4 * probes(input_price=1, output_price=4) > 0


def test_a8_probes_are_spaced_by_the_cached_price(caplog):
    def probes(**prices):
        answer = think2.ask(QUESTION, model=Thinker(steps(*["5?"] * 25)), strategy="watch", output_price=4, **prices)
        return len(answer.trace.calls[0].probes)

    cached = probes(input_price=1, cached_input_price=0.01)
    assert (cached, caplog.text) == (probes(input_price=0.01), "")
    assert cached > probes(input_price=1)
    assert "--cached-input-price" in caplog.text


@pytest.mark.parametrize("cap", [300, 700, 1500])
def test_probes_keep_within_the_cap_on_all_tokens(cap):
    model = Thinker(steps(*["5?"] * 25))
    assert think2.ask(QUESTION, model=model, strategy="watch", max_total_tokens=cap).usage.total_tokens <= cap
    assert model.prompts + model.generated <= cap


def test_a_run_keeps_watched_and_plain_replies_apart_and_pays_for_neither_twice(tmp_path):
    model = Thinker(SETTLES)
    with think2.Client(model=model, thinking=True, temperature=0) as client:
        rows = client.evaluate(ROWS[:3], strategies=["plain", "watch"], out=tmp_path / "run").rows()
        tokens = {row["strategy"]: row["usage"]["completion_tokens"] for row in rows}
        assert tokens["watch"] < tokens["plain"] / 2
        assert 3 * sum(tokens.values()) == model.generated
        client.evaluate(ROWS[:3], strategies=["plain", "watch"], out=tmp_path / "run")
        assert 3 * sum(tokens.values()) == model.generated


def test_the_report_does_not_hold_cached_prompts_against_watch(cli, tmp_path):
    rows = [{"question": f"{QUESTION} (box {n})", "answer": 7} for n in range(200)]
    with think2.Client(model=Thinker(steps("5?", "7", "7")), thinking=True) as client:
        client.evaluate(rows, strategies=["plain", "watch"], out=tmp_path / "run")
    assert "Use watch" in cli("report", tmp_path / "run").out


def test_probes_count_against_a_run_s_budget_as_they_are_made(tmp_path):
    model = Thinker(steps(*["5?"] * 25))
    with think2.Client(model=model, concurrency=8, max_tokens=3000) as client:
        client.evaluate(ROWS, strategies=["watch"], out=tmp_path / "run", budget_tokens=150_000)
    assert 150_000 * 0.9 < model.prompts + model.generated < 150_000 * 1.1


def test_a_profile_from_before_watching_leaves_auto_s_thinking_whole(tmp_path):
    profile = json.loads((Path(__file__).parents[1] / "release" / "profile.json").read_text())
    profile["conditions"]["models"] = ["thinker"]
    (tmp_path / "p.json").write_text(json.dumps(profile))
    asked = {"model": AlwaysThinks(SETTLES), "kind": "number", "profile": tmp_path / "p.json"}
    assert not any(call.probes for call in think2.ask(QUESTION, **asked).trace.calls)
    assert think2.ask(QUESTION, strategy="watch", **asked).trace.calls[0].stopped_early


@pytest.mark.usefixtures("quick_fit")
@pytest.mark.parametrize(("first", "stops_at_once"), [("7", True), ("5", False)])
def test_calibrate_fits_when_to_stop_and_prices_attempts_as_stopped(tmp_path, first, stops_at_once):
    """This model is sure of its first answer, right or wrong."""
    thinking, path = steps(first, "7", "7", "7"), tmp_path / "p.json"
    rows = [{"question": f"How many days has week {n}?", "answer": 7} for n in range(40)]
    with think2.Client(model=AlwaysThinks(thinking)) as client:
        figures = client.calibrate(rows, out=path, samples=1)
        assert figures["accuracy"] == 1
        assert any("thinking calls that were probed" in note for note in figures["notes"])
        assert len(client.ask(rows[0]["question"], strategy="watch").trace.calls[0].probes) == 1
        watched = client.ask(rows[0]["question"], strategy="watch", profile=path)
        regulated = client.ask(rows[0]["question"], profile=path)
    assert (watched.value, regulated.value, regulated.calibrated) == ("7", "7", True)
    assert (len(watched.trace.calls[0].probes) == 1) == stops_at_once
    spent = sum(attempt.evidence.spent for attempt in regulated.trace.attempts)
    assert figures["tokens"] == pytest.approx(spent, rel=0.15)
    assert regulated.usage.completion_tokens < spent < regulated.usage.total_tokens


def test_one_empty_reply_does_not_end_the_watching_of_a_model_that_has_replied(caplog):
    class Moody(Thinker):
        is_mute = False

        async def stream(self, request):
            if self.is_mute and request.prefill and request.messages[-1]["content"].rstrip().endswith("</think>"):
                yield think2.Finish()
                return
            async for chunk in super().stream(request):
                yield chunk

    model, stops = Moody(SETTLES), []
    for model.is_mute in (False, True, False):
        answer = think2.ask(QUESTION, model=model, strategy="watch")
        stops.append((answer.value, answer.trace.thinking != SETTLES))
    assert stops == [("7", True), ("7", False), ("7", True)]
    assert not caplog.messages


def test_a_reply_of_signs_alone_is_given_the_settled_answer():
    class Terse(Thinker):
        def _output(self, request):
            is_closed = request.prefill and request.messages[-1]["content"].rstrip().endswith("</think>")
            return [think2.Delta("$")] if is_closed else super()._output(request)

    assert think2.ask(QUESTION, model=Terse(SETTLES), strategy="watch").value == "7"
