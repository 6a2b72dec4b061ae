import openai
import pydantic
import pytest

from tests.judges import UNSURE, apart_from_judge, with_judge
from tests.proxy.replies import SEVEN, asking
from tests.scripted import Say
from think2.reasoning.policy import Profile, Rung, builtin_policy


class Result(pydantic.BaseModel):
    total: int


class Report(pydantic.BaseModel):
    result: Result


FORMAT = {"type": "json_schema", "json_schema": {"name": "report", "schema": Report.model_json_schema()}}
GOOD = '{"result": {"total": 7}}'
MISTYPED = '{"result": {"total": "seven"}}'


@pytest.fixture
def abstaining(start, tmp_path):
    policy = builtin_policy([Rung(name="draft", model="scripted", prompt="cot", thinking=False)])
    profile = Profile(policy=policy.model_copy(update={"abstain_below": 1.0}), max_error=0.01, effort=0.25)
    profile.save(tmp_path / "profile.json")
    return start({"profile": tmp_path / "profile.json"})


def test_parsed_output_is_the_reply_to_the_callers_own_request(proxy, server):
    server.script(with_judge(UNSURE, f"```json\n{GOOD}\n```"))
    completion = proxy.sdk.chat.completions.parse(**asking(), response_format=Report)
    assert completion.choices[0].message.parsed.result.total == 7
    assert completion.think2["status"] == "checked"
    [request] = apart_from_judge(server)
    assert (request["messages"], request["response_format"]["type"]) == (asking()["messages"], "json_schema")


@pytest.mark.parametrize(("written", "content"), [(GOOD, GOOD), (MISTYPED, "")])
def test_a_papers_prompt_reasons_first_and_then_writes_the_json(proxy, server, stream, written, content):
    server.script(SEVEN, written)
    reply = proxy.reply(model="think2/cot", response_format=FORMAT, stream=stream)
    assert (reply.content, "$.result.total" in reply.refusal) == (content, not content)
    assert ["response_format" in request for request in server.requests] == [False, True]


def test_a_reply_that_breaks_the_schema_is_told_the_fault(proxy, server, stream):
    server.script(MISTYPED, GOOD)
    assert proxy.reply(response_format=FORMAT, stream=stream).content == GOOD
    assert "$.result.total" in apart_from_judge(server)[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("question", ["What is 3 + 4?", "Write a poem about 3 + 4."])
def test_invalid_json_is_never_content(proxy, stream, question):
    reply = proxy.reply(question, response_format=FORMAT, stream=stream)
    assert (reply.content, reply.think2["stop_reason"]) == ("", "invalid_format")
    assert "did not keep to the format" in reply.refusal


def test_material_to_be_formatted_gets_one_reply(proxy, server):
    server.script(GOOD)
    assert proxy.reply("Ann has seven cats.", response_format=FORMAT).content == GOOD
    [request] = apart_from_judge(server)
    assert request["messages"][0]["content"].startswith("Ann has seven cats.")


@pytest.mark.parametrize(("written", "status"), [('{"answer": 8}', "doubtful"), ('{"odd": true}', "unchecked")])
def test_json_without_the_checked_answer_is_not_called_checked(proxy, server, written, status):
    server.script(written)
    reply = proxy.reply(response_format={"type": "json_object"})
    assert (reply.content, reply.think2["status"]) == (written, status)


def test_json_that_is_cut_off_says_so(proxy, server):
    server.script(Say('{"result": {', finish="length"))
    assert proxy.reply(response_format=FORMAT, max_tokens=4).finish == "length"
    assert [request["max_tokens"] for request in server.requests] == [4]


@pytest.mark.parametrize("model", ["think2", "think2/cot", "think2/vote"])
@pytest.mark.parametrize("cap", [1, 3])
def test_the_format_is_met_within_the_cap_on_calls(start, server, model, cap):
    answers = iter(range(100))
    server.script(lambda body: GOOD if "response_format" in body else f"The final answer is {next(answers)}.")
    assert start({"max_calls": cap}).reply(model=model, response_format=FORMAT).content == GOOD
    assert len(server.requests) <= cap


def test_an_abstention_is_plain(abstaining, stream):
    reply = abstaining.reply(stream=stream)
    assert reply.content.startswith("I am not sure")
    assert "7" not in reply.content
    assert (reply.think2["status"], reply.think2["value"]) == ("abstained", None)
    reply = abstaining.reply(response_format=FORMAT, stream=stream)
    assert reply.content == ""
    assert reply.refusal.startswith("I am not sure")
    assert "think2_abstentions_total 2.0" in abstaining.raw("/metrics").text


def test_an_abstention_is_a_refusal_in_the_responses_api(abstaining):
    response = abstaining.sdk.responses.parse(model="think2", input="What is 3 + 4?", text_format=Report)
    assert response.output_parsed is None
    assert response.output[-1].content[0].type == "refusal"


def test_a_wrong_schema_is_refused_before_any_call(proxy, server):
    with pytest.raises(openai.BadRequestError, match="schema is not valid"):
        proxy.chat(response_format={"type": "json_schema", "json_schema": {"name": "x", "schema": {"type": 3}}})
    assert not server.requests
