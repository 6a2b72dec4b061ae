"""Where tracing and evaluation tools put a question and its answer."""

from collections.abc import Mapping
from typing import NamedTuple


class Export(NamedTuple):
    headers: str
    """A row that has all of these is of this export. With none, it is enough that a path leads to a value."""
    paths: Mapping[str, str]
    """For each role, the paths to try in turn. `operation` is the kind of step that a row of a trace records."""


def _attributes(paths: str) -> str:
    return " ".join(f"{path} attributes.{path}" for path in paths.split())


EXPORTS = {
    "LangSmith": Export(
        "inputs outputs",
        {
            "question": "inputs.question inputs.query inputs.input inputs.messages inputs.prompts.0 inputs",
            "answer": "outputs.generations.0.0.message outputs.generations.0.0.text outputs.generations.0 "
            "outputs.answer outputs.result outputs.output outputs",
            "sources": "outputs.source_documents outputs.context outputs.documents inputs.context inputs.documents",
            "messages": "inputs.chat_history",
            "tools": "extra.invocation_params.tools",
            "operation": "run_type",
        },
    ),
    "Langfuse": Export("input output type trace_id", {"operation": "type"}),
    "promptfoo": Export(
        "prompt vars",
        {"question": "prompt.raw", "answer": "response.output", "sources": "vars.context"},
    ),
    "LiteLLM": Export(
        "proxy_server_request response",
        {"messages": "proxy_server_request messages", "answer": "response", "operation": "call_type"},
    ),
    "LiteLLM's logging payload": Export("call_type messages response", {"operation": "call_type"}),
    "LangChain's RetrievalQA": Export("query result source_documents", {"answer": "result"}),
    "OpenTelemetry, with the names of GenAI, OpenInference (Phoenix) or OpenLLMetry": Export(
        "",
        {
            "messages": _attributes("gen_ai.input.messages llm.input_messages gen_ai.prompt input.value"),
            "answer": _attributes("gen_ai.output.messages llm.output_messages gen_ai.completion output.value"),
            "system": _attributes("gen_ai.system_instructions"),
            "tools": _attributes("gen_ai.tool.definitions llm.tools"),
            "sources": _attributes("think2.sources"),
            "id": "context.span_id span_id spanId",
            "operation": f"{_attributes('think2.step gen_ai.operation.name openinference.span.kind')} span_kind",
        },
    ),
}

MODEL_CALLS = ("llm", "generation", "chat", "text_completion", "generate_content")
WRAPPERS = ("chain", "agent", "span", "workflow")
"""These repeat the answers of the model's calls inside them, without the whole prompt."""
OTHER_STEPS = (
    *("tool", "retriever", "retrieval", "embedding", "embeddings", "rerank", "reranker"),
    *("prompt", "parser", "guardrail", "evaluator", "event"),
    "inner_call",  # in the proxy's own traces, whose request span has the reply that was delivered
)

REDACTED = ("redacted-by-litellm", "__redacted__", "[redacted]")
"""What a logger writes in place of a message."""
