"""Profiles of formats 1 and 2 were fitted on think2's own prompts, which a request with no kind no longer gets."""

import json
import math
from pathlib import Path

import pytest

import think2
from tests.scripted import last_text

HERE = Path(__file__).parent
QUESTION = "A van holds 50 crates of 4 pears. How many pears is that?"
REPLY = "50 * 4 = 200\nThe final answer is 200."


@pytest.fixture(params=[(1, "profile.json"), (2, "a59d0e5/profile.json")], ids=["format 1", "format 2"])
def profile(request, server):
    version, name = request.param
    assert json.loads((HERE / name).read_text(encoding="utf-8"))["version"] == version
    server.script(lambda body: "answer = 50 * 4" if "Python program" in last_text(body) else REPLY)
    return HERE / name


def test_without_a_kind_the_request_goes_as_written_and_the_warning_says_to_refit(server, profile, caplog):
    answer = think2.ask(QUESTION, profile=profile, **server.settings)
    think2.ask(QUESTION, strategy="plain", **server.settings)
    first, plain = server.requests[0], server.requests[-1]
    assert first["messages"] == [{"role": "user", "content": QUESTION}]
    assert first == plain
    assert (answer.text, answer.value, answer.calibrated) == (REPLY, "200", False)
    [warning] = caplog.messages
    assert "fitted on other prompts" in warning
    assert "To refit it, run think2 calibrate" in warning


@pytest.mark.parametrize(("kind", "calibrated"), [("number", True), (None, False)])
def test_its_weights_apply_with_a_kind_and_without(server, profile, tmp_path, kind, calibrated):
    def log_odds(path):
        answer = think2.ask(QUESTION, kind=kind, profile=path, **server.settings)
        assert answer.calibrated == calibrated
        return math.log(answer.confidence / (1 - answer.confidence))

    content = json.loads(profile.read_text(encoding="utf-8"))
    content["policy"]["weights"]["confidence"]["base"] -= 2
    (tmp_path / "warier.json").write_text(json.dumps(content), encoding="utf-8")
    assert log_odds(profile) - log_odds(tmp_path / "warier.json") == pytest.approx(2, abs=0.01)
