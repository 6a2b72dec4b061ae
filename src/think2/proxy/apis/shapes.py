"""The requests' shapes. They check types and ranges and make the OpenAPI page; the values are used as they came."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from think2.proxy.options import OnDoubt

MAX_SAMPLES = 64
MODEL = "think2, think2/STRATEGY, or the upstream model's own name."

Count = Annotated[int, Field(ge=1, le=1 << 31)]
Stop = Annotated[str, Field(max_length=1000)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def about(description: str, **bounds: Any) -> Any:
    return Field(default=None, description=description, **bounds)


def required(description: str, **bounds: Any) -> Any:
    return Field(description=description, **bounds)


class QuestionFields(BaseModel):
    kind: Literal["number", "math", "choice", "literal", "code", "text"] | None = about(
        "Asks for a value of this kind, under think2's own prompts."
    )
    options: list[str] | None = about("The choices of a multiple-choice question.", max_length=26)
    tests: str | None = about("Python that the code must pass. Needs --allow-tests.", max_length=100_000)
    sources: list[str] | None = about("Documents to answer from, and to check the answer against.", max_length=1000)


class Regulation(QuestionFields):
    """What `think2 ask` takes as flags."""

    model_config = ConfigDict(extra="forbid")

    effort: Effort | Annotated[float, Field(ge=0, le=1)] | None = about("What checking may spend: a name, or 0 to 1.")
    on_doubt: OnDoubt | None = about("What becomes of a doubtful answer or tool call. Default: as --on-doubt says.")
    block_reply: str | None = about("What is sent in place of a blocked answer.", min_length=1, max_length=10_000)
    samples: int | None = about("For think2/vote.", ge=1, le=MAX_SAMPLES)
    max_calls: Count | None = about("Lowers the operator's cap.")
    max_total_tokens: Count | None = about("Lowers the operator's cap.")
    max_seconds: float | None = about("Lowers the operator's cap.", gt=0, le=1e6)


class Reasoning(BaseModel):
    model_config = ConfigDict(extra="forbid")

    effort: Effort | None = about("Passed on to the model.")
    summary: str | None = about("Any value: the reasoning is always sent whole.")
    generate_summary: str | None = about("The earlier name of summary.")
    context: str | None = about("Any value: earlier turns' reasoning is never used.")


class Part(BaseModel):
    type: str = required("text, image_url or another kind that the upstream takes.")
    text: str | None = about("Of a text part.")


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"] = required(
        "Who speaks. Documents and tool results are sources that the answer is checked against."
    )
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = about("Text, or a list of parts.")
    tool_calls: Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = about(
        "The calls that the assistant made."
    )
    tool_call_id: str | None = about("The call that a tool message answers.")


class Function(BaseModel):
    name: str = required("What the model calls it.")
    parameters: dict[str, Any] | None = about("A JSON Schema of its arguments.")


class Tool(BaseModel):
    # The other types would have the upstream run code, read files or browse.
    type: Literal["function"] = required("Only tools that the caller runs are taken.")
    function: Function = required("Its name and arguments.")


class FlatTool(Function):
    type: Literal["function"] = required("Only tools that the caller runs are taken.")


class Schema(BaseModel):
    name: str | None = about("A name for the schema.")
    schema_: dict[str, Any] | None = about("The JSON Schema that the content must fit.", alias="schema")


class Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = required(
        "Plain text, any JSON object, or JSON under a schema."
    )
    json_schema: Schema | None = about("Needed with the type json_schema.")


class FlatFormat(Schema):
    type: Literal["text", "json_object", "json_schema"] = required(
        "Plain text, any JSON object, or JSON under a schema."
    )


class TextOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: FlatFormat | None = about("Asks for JSON.")
    verbosity: str | None = about("Passed on.")


class StreamOptions(BaseModel):
    include_usage: bool | None = about("Adds a last chunk with the sums over all calls.")


class _Common(BaseModel):
    model: str = required(MODEL)
    stream: bool | None = about("Send events as they happen.")
    stream_options: StreamOptions | None = about("What a stream holds besides the reply.")
    temperature: float | None = about("At 0, further samples are still drawn at random.", ge=0, le=2)
    top_p: float | None = about("Goes to the calls that answer.", ge=0, le=1)
    top_k: int | None = about("Goes to the calls that answer.", ge=-1, le=1 << 31)
    seed: int | None = about("Makes sampling repeatable.", ge=-(1 << 63), lt=1 << 64)
    top_logprobs: int | None = about("How many alternatives to give for each token.", ge=0, le=20)
    tool_choice: Literal["none", "auto", "required"] | dict[str, Any] | None = about(
        "Whether a tool may or must be called."
    )
    parallel_tool_calls: bool | None = about("Passed on.")
    reasoning: Reasoning | None = about("Effort, as the Responses API writes it.")
    think2: Regulation | None = about("think2's own settings.")


class ChatBody(_Common):
    """Other fields are passed on or refused by name."""

    messages: list[Message] = required("The conversation.", min_length=1, fail_fast=True)
    max_tokens: Count | None = about("Limits the reply, not the checking.")
    max_completion_tokens: Count | None = about("The same as max_tokens.")
    reasoning_effort: Effort | None = about("Passed on to the model. What checking may spend is think2.effort.")
    stop: Stop | Annotated[list[Stop], Field(max_length=16)] | None = about("Ends the reply, not the checking.")
    n: Count | None = about("Only 1.")
    logprobs: bool | None = about("Gives the probabilities of the content's tokens.")
    tools: Annotated[list[Tool], Field(fail_fast=True)] | None = about("Tools that the model may call.")
    response_format: Format | None = about("Asks for JSON.")


class Item(BaseModel):
    type: Literal["message", "function_call", "function_call_output", "reasoning", "item_reference"] | None = about(
        "Default: message. Reasoning items are skipped."
    )
    role: Literal["system", "developer", "user", "assistant"] | None = about("Who speaks in a message.")
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = about("A message's text or parts.")
    output: str | Annotated[list[Part], Field(fail_fast=True)] | None = about("A function's result.")
    call_id: str | None = about("Ties a function's result to its call.")
    name: str | None = about("The function that was called.")
    arguments: str | None = about("The call's arguments, as JSON text.")


class ResponsesBody(_Common):
    """Nothing is stored, so each request carries the whole conversation."""

    input: str | Annotated[list[Item], Field(min_length=1, fail_fast=True)] = required(
        "A question, or the whole conversation."
    )
    instructions: str | None = about("The system prompt.")
    max_output_tokens: Count | None = about("Limits the reply, not the checking.")
    tools: Annotated[list[FlatTool], Field(fail_fast=True)] | None = about("Tools that the model may call.")
    text: TextOptions | None = about("The format of the content.")
    include: Annotated[list[str], Field(fail_fast=True)] | None = about(
        "message.output_text.logprobs, reasoning.encrypted_content or both."
    )
    metadata: dict[str, Any] | None = about("Repeated in the reply.")
    store: bool | None = about("Nothing is stored either way, and the reply says so.")
    truncation: Literal["auto", "disabled"] | None = about("Nothing is cut either way, and the reply says so.")


class EmbeddingsBody(BaseModel):
    """Passed to the upstream as it is."""

    model: str = required("One of the upstream's models.")
    input: str | list[Any] = required("A text, or a list of texts or of tokens.")
    encoding_format: str | None = about("float or base64.")
    dimensions: int | None = about("The length of each vector.")
    user: str | None = about("Passed on.")
