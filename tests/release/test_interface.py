"""What release 5681cdf made public. These lists only ever grow, and the changelog names whatever is removed."""

import inspect
import re
from pathlib import Path

import pytest

import think2
from tests.proxy.conftest import Running
from tests.scripted import Fail, arithmetic
from think2.client import options
from think2.proxy.options import ProxyOptions

NAMES = [
    "Answer",
    "AsyncClient",
    "Check",
    "Client",
    "Context",
    "Delta",
    "Event",
    "Finish",
    "Item",
    "Model",
    "ModelError",
    "Outcome",
    "Query",
    "Request",
    "Run",
    "Slip",
    "Strategy",
    "Task",
    "Think2Error",
    "TransportError",
    "UsageError",
    "aask",
    "ask",
    "extract",
    "find_slips",
    "grade",
]
ARGUMENTS = {
    "aask": ["question", "model"],
    "ask": ["question", "model"],
    "extract": ["reply", "kind", "options"],
    "find_slips": ["text"],
    "grade": ["reply", "gold", "kind", "options", "finish_reason", "tolerance"],
}
MEMBERS = {
    "Answer": "text value status confidence calibrated model stop_reason usage trace",
    "Client": "ask stream evaluate calibrate close",
    "AsyncClient": "ask stream evaluate calibrate aclose",
    "Context": "prompt call route conclude answer check emit calls tokens_spent",
    "Query": "messages kind form options tests checks prompt_set fields question",
    "Request": "messages max_tokens temperature top_p top_k seed thinking logprobs extra",
    "Finish": "reason prompt_tokens completion_tokens tool_calls",
    "Outcome": "correct wrong no_answer truncated timeout abstained ungraded error",
}
REMOVED = {"Context.check"}
KEYWORDS = {
    "ClientOptions": (
        "api_key base_url concurrency config context effort escalate_to input_price logprobs max_calls max_seconds "
        "max_tokens max_total_tokens output_price plugins profile prompts requests_per_minute retries samples seed "
        "strategy temperature thinking timeout tokens_per_minute unsafe_code "
    ),
    "AskOptions": (
        "checks effort kind logprobs max_calls max_seconds max_tokens max_total_tokens options profile prompts "
        "samples seed strategy task temperature tests thinking "
    ),
    "EvaluateOptions": (
        "budget_cost budget_tokens columns data_dir decimal effort encoding judge kind limit logprobs max_calls "
        "max_seconds max_tokens max_total_tokens preset profile prompts ray samples seed sheet strategies "
        "temperature thinking "
    ),
    "CalibrateOptions": (
        "budget_cost budget_tokens columns data_dir decimal effort encoding kind limit logprobs max_calls "
        "max_error max_seconds max_tokens max_total_tokens profile prompts ray run samples seed sheet temperature "
        "thinking "
    ),
}
FLAGS = {
    "ask": (
        "--api-key --base-url --config --context --effort --escalate-to --input-price --json --kind --logprobs "
        "--max-calls --max-seconds --max-tokens --max-total-tokens --model --no-thinking --option --output-price "
        "--plugin --profile --prompts --requests-per-minute --retries --samples --seed --strategy --system --task "
        "--temperature --tests --thinking --timeout --tokens-per-minute --unsafe-code --verbose -m -s -v "
    ),
    "eval": (
        "--api-key --base-url --budget-cost --budget-tokens --column --concurrency --config --context --data-dir "
        "--decimal --dry-run --effort --encoding --escalate-to --input-price --judge --kind --limit --logprobs "
        "--max-calls --max-seconds --max-tokens --max-total-tokens --model --no-thinking --out --output-price "
        "--plugin --preset --profile --prompts --ray --requests-per-minute --retries --samples --seed --sheet "
        "--strategy --temperature --thinking --timeout --tokens-per-minute --unsafe-code -m -s "
    ),
    "report": ("--html --json "),
    "rescore": ("--config --unsafe-code "),
    "export": ("--config --format --strategy --traces --unsafe-code -s "),
    "calibrate": (
        "--api-key --base-url --budget-cost --budget-tokens --column --concurrency --config --context --data-dir "
        "--decimal --effort --encoding --escalate-to --html --input-price --kind --limit --max-calls --max-error "
        "--max-seconds --max-tokens --max-total-tokens --model --no-thinking --out --output-price --plugin "
        "--prompts --ray --requests-per-minute --retries --run --samples --seed --sheet --temperature --thinking "
        "--timeout --tokens-per-minute --unsafe-code -m "
    ),
    "serve": (
        "--allow-anyone --allow-tests --api-key --base-url --concurrency --config --context --drain --effort "
        "--escalate-to --host --input-price --keep-alive --logprobs --max-body-mib --max-calls --max-requests "
        "--max-seconds --max-tokens --max-total-tokens --model --no-thinking --output-price --pass-field --plugin "
        "--port --profile --prompts --requests-per-minute --retries --samples --seed --serve-key --temperature "
        "--thinking --timeout --tokens-per-minute --unsafe-code --workers -m "
    ),
    "study": (" "),
    "study create": (
        "--baseline --neutral-headings --no-reference --no-thinking --out --overlap --oversample --pairs "
        "--per-rater --reference --seed --strategy --task --thinking -s "
    ),
    "study serve": ("--host --port "),
    "study rate": (
        "--api-key --base-url --concurrency --config --context --input-price --limit --max-tokens --model "
        "--no-thinking --output-price --plugin --requests-per-minute --retries --thinking --timeout "
        "--tokens-per-minute -m "
    ),
    "study report": ("--html --json "),
    "study export": ("--format --traces "),
    "study withdraw": (" "),
    "": ("--version "),
}
GET_ROUTES = ["/v1/models", "/models", "/v1/models/think2", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"]
POST_ROUTES = {
    "chat/completions": {"messages": [{"role": "user", "content": "What is 3 + 4?"}]},
    "responses": {"input": "What is 3 + 4?"},
    "embeddings": {"input": "What is 3 + 4?"},
}


def test_names():
    assert set(NAMES) <= set(think2.__all__)
    assert all(getattr(think2, name) for name in think2.__all__)
    for name, arguments in ARGUMENTS.items():
        assert list(inspect.signature(getattr(think2, name)).parameters)[: len(arguments)] == arguments
    for name, members in MEMBERS.items():
        public = getattr(think2, name)
        kept = {member for member in members.split() if f"{name}.{member}" not in REMOVED}
        fields = {*getattr(public, "model_fields", ()), *getattr(public, "__dataclass_fields__", ())}
        assert kept <= {*dir(public), *fields}
    for name, keywords in KEYWORDS.items():
        assert set(keywords.split()) <= getattr(options, name).__optional_keys__


@pytest.mark.parametrize("name", REMOVED)
def test_the_changelog_names_what_was_removed(name):
    assert f"`{name}`" in (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", FLAGS)
def test_flags(cli, command):
    result = cli(*command.split(), "--help")
    assert result.code == 0
    assert set(FLAGS[command].split()) <= set(re.findall(r"-[\w-]+", result.out))


def test_routes(server):
    server.script(lambda body: arithmetic(body) if "messages" in body else Fail(200, {"data": []}))
    proxy = Running(ProxyOptions(client=server.settings, port=0))
    try:
        for root in ("/v1", ""):
            for route, body in POST_ROUTES.items():
                assert proxy.raw(f"{root}/{route}", {"model": "think2", **body}).status == 200, route
        for route in GET_ROUTES:
            assert proxy.raw(route).status == 200, route
        strategies = ["auto", "plain", "standard", "cot", "metacognitive", "brown", "dual", "dual:cot", "vote"]
        assert {f"think2/{name}" for name in strategies} <= {model.id for model in proxy.sdk.models.list()}
    finally:
        proxy.stop()
        proxy.join()
