import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.thinker import Thinker, steps
from think2.evaluation.fitting.thoughts import Thought, fit_stop_rule
from think2.models.base import Delta, Request
from think2.models.completion import complete
from think2.reasoning.watchers.model import WatchedModel
from think2.reasoning.watchers.settled import SettledWatcher, read_trial
from think2.reasoning.watchers.stop_rule import BUILTIN_STOP_RULE, Trial
from think2.reasoning.watchers.support import NO_LOGPROBS, NO_PREFILL

QUESTION = [{"role": "user", "content": "How many?"}]
SETTLES = steps("5?", "7", "7", "7", "7")
WAVERS = steps("5?", "6?", "5?", "7?")


def watch(model, *, price=0, total_tokens=None, **request):
    def watchers():
        return [SettledWatcher(BUILTIN_STOP_RULE, prompt_price=price)]

    watched = WatchedModel(model, watchers, total_tokens=total_tokens)
    return asyncio.run(complete(watched, Request(messages=QUESTION, **request)))


@pytest.mark.parametrize("inline", [False, True])
def test_thinking_stops_at_the_first_sure_answer_and_a_reply_follows(inline):
    model = Thinker(SETTLES, inline=inline)
    done = watch(model)
    assert [(probe["answer"], probe["stopped"]) for probe in done.probes] == [("5", False), ("7", True)]
    assert (done.text, done.finish_reason) == ("The final answer is 7.", "stop")
    assert SETTLES.startswith(done.thinking)
    assert "step2" not in done.thinking
    assert done.completion_tokens == model.generated
    assert done.prompt_tokens == pytest.approx(model.prompts, rel=0.1)


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("breaks_off", [False, True])
def test_unsettled_thinking_comes_back_whole(inline, breaks_off):
    model = Thinker(WAVERS, inline=inline, breaks_off=breaks_off)
    done = watch(model)
    assert (done.thinking, done.text, len(done.probes)) == (WAVERS, "The final answer is 7.", 3)
    assert done.completion_tokens == pytest.approx(model.generated, abs=1)


def test_a_guess_that_is_repeated_is_not_settled():
    assert watch(Thinker(steps(*["5?"] * 25, "7?"))).text.endswith("7.")


def test_long_thinking_is_stopped_at_more_risk():
    early, late = ([Trial(answer="7", logprob=-0.001, after=after)] for after in (200, 8000))
    assert BUILTIN_STOP_RULE.settled(early) == BUILTIN_STOP_RULE.settled(late)
    assert (BUILTIN_STOP_RULE.stops(early), BUILTIN_STOP_RULE.stops(late)) == (False, True)


def test_thinking_in_another_language_is_probed_between_paragraphs():
    done = watch(Thinker(steps(*["7"] * 30, cue="Espera,"), pause=0.001))
    assert done.probes[-1]["stopped"]
    assert "step20" not in done.thinking


def test_a_server_that_is_far_ahead_is_not_hung_up_on_for_a_routine_probe():
    assert not watch(Thinker(steps(*["7"] * 30, cue="Espera,"))).probes


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"prefills": "refused"}, NO_PREFILL),
        ({"prefills": "ignored"}, NO_PREFILL),
        ({"prefills": "never closed"}, NO_PREFILL),
        ({"logprobs": False}, NO_LOGPROBS),
    ],
)
def test_a_server_that_cannot_be_probed_is_found_out_once_and_thinks_to_the_end(fault, reason, caplog):
    model = Thinker(WAVERS, **fault)
    first = watch(model)
    model.requests.clear()
    second = watch(model)
    assert first.thinking == second.thinking == WAVERS
    assert first.text == second.text == "The final answer is 7."
    assert len(model.requests) == 1
    assert [reason in said for said in caplog.messages] == [True]


def test_a_model_that_does_not_offer_prefills_is_sent_none():
    model = Thinker(SETTLES)
    model.can_prefill = False
    assert watch(model).thinking == SETTLES
    assert len(model.requests) == 1


@pytest.mark.parametrize("cap", [50, 150, 200, 240])
def test_probes_stay_within_the_cap_on_a_reply(cap):
    model = Thinker(WAVERS)
    assert watch(model, max_tokens=cap).completion_tokens == model.generated == cap


def test_probes_take_at_most_a_quarter_of_a_cap_on_all_tokens():
    done = watch(Thinker(steps(*["5?"] * 12)), total_tokens=2000)
    assert done.finish_reason == "stop"
    assert done.probes
    assert sum(probe["prompt_tokens"] + probe["completion_tokens"] for probe in done.probes) <= 500


def test_probes_are_spaced_out_where_prompts_are_paid_for():
    long = steps(*["5?"] * 25)
    free, cheap, dear = (len(watch(Thinker(long), price=price).probes) for price in (0, 0.02, 0.25))
    assert free > cheap > dear > 0


@pytest.mark.parametrize("cache", [None, 0])
def test_a10_probes_are_spaced_as_if_paid_for_where_no_cache_is_reported(cache):
    long = steps(*["5?"] * 20)
    free, paid, unknown = watch(Thinker(long)), watch(Thinker(long), price=0.25), watch(Thinker(long, cache=cache))
    assert len(unknown.probes) == len(paid.probes) > 0
    assert unknown.prompt_tokens < 2 * unknown.completion_tokens < free.prompt_tokens / 5
    assert unknown.thinking == long


def test_a10_a_given_price_holds_until_the_server_reports_a_miss():
    long = steps(*["5?"] * 20)
    hit, unreported, missed = (len(watch(Thinker(long, cache=cache), price=1e-6).probes) for cache in (1, None, 0))
    assert hit == unreported > 4 * missed


def test_a10_a_long_prompt_is_sent_again_only_once_to_learn_that_it_is_not_cached():
    model = WatchedModel(Thinker(WAVERS, cache=None), lambda: [SettledWatcher(BUILTIN_STOP_RULE, prompt_tokens=50_000)])
    assert [len(asyncio.run(complete(model, Request(messages=QUESTION))).probes) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("thinking", [SETTLES, WAVERS], ids=["stopped", "to the end"])
def test_a10_cached_tokens_are_those_of_every_request(thinking):
    model = Thinker(thinking)
    assert watch(model).cached_tokens == pytest.approx(model.cached, rel=0.05)


@pytest.mark.parametrize(
    ("tokens", "answer", "goes_on"),
    [
        (["{\\", "frac", "{", "1", "}{", "2", "}}\n"], "\\frac{1}{2}", False),
        (["{\\{", "1", "\\}", "}\n", "</think>"], "\\{1\\}", False),
        (["{", "8", "}\n\n", "Wait"], "8", True),
        (["{", "2", "},", " \\", "boxed"], None, False),
        (["{", "1", "2"], None, False),
        (["{}"], None, False),
    ],
)
def test_a_probe_s_reply_is_read(tokens, answer, goes_on):
    trial, _ = read_trial([Delta(token, True, [-0.1]) for token in tokens])
    assert (trial.answer, trial.goes_on) == (answer, goes_on)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("{}\\\n <a", max_size=4), st.booleans(), st.lists(st.floats(max_value=1e-6)))))
def test_any_reply_to_a_probe_gives_a_probability(pieces):
    trial, _ = read_trial([Delta(*piece) for piece in pieces])
    assert 0 <= BUILTIN_STOP_RULE.settled([trial]) <= 1


def thoughts(logprob, *, first_right):
    trials = [Trial(answer=answer, logprob=logprob) for answer in ("7" if first_right else "5", "7", "7")]
    return [
        Thought(question=str(n), trials=trials, right=[first_right, True, True], ends_right=True) for n in range(80)
    ]


def test_a_fit_stops_a_modest_model_sooner_and_an_overconfident_one_later():
    modest, bold = thoughts(-0.02, first_right=True), thoughts(-1e-5, first_right=False)
    assert (modest[0].stop(BUILTIN_STOP_RULE), modest[0].stop(fit_stop_rule(modest))) == (None, 0)
    assert not bold[0].is_right(BUILTIN_STOP_RULE)
    assert bold[0].is_right(fit_stop_rule(bold))
