"""`ask` and `check` as tools of the Model Context Protocol."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

import think2
from think2.client.asynchronous import AsyncClient
from think2.errors import Think2Error
from think2.reasoning.policy import Status
from think2.reasoning.records.events import CallStarted, Finding, Result
from think2.reasoning.records.trace import Answer, Usage
from think2.reasoning.strategies.enforcing import without_drafts

# Clients give up on a tool that is silent for a minute or so, and a model can take longer.
_LONGEST_SILENCE = 10
_MAX_FINDINGS = 20
_READ_ONLY = ToolAnnotations(read_only_hint=True)

Sources = Annotated[list[str] | None, Field(description="The documents to hold the answer against: texts, not paths.")]
Schema = Annotated[dict[str, Any] | None, Field(description="A JSON Schema that the answer must fit.")]
Effort = Annotated[Literal["low", "medium", "high"] | None, Field(description="How much to spend on checking.")]


class Verdict(BaseModel):
    """What the checks concluded. The trace and the passing findings would fill the agent's context."""

    status: Status = Field(description="checked: evidence supports it. doubtful: evidence is against it.")
    confidence: float | None = Field(description="The measured chance that it is right, if anything was measured.")
    calibrated: bool
    conclusion: str
    findings: list[Finding] = Field(description=f"The checks that failed or could not run, up to {_MAX_FINDINGS}.")
    more_findings: int = Field(description="How many more of those there are.")
    model: str
    usage: Usage


class Reply(Verdict):
    text: str = Field(description="The reply to show.")
    value: str | None = Field(description="The answer that the reply commits to.")
    unit: str | None
    parsed: Any = Field(description="Under a schema, the JSON value.")


def make_server(client: AsyncClient) -> MCPServer[None]:
    server: MCPServer[None] = MCPServer("think2", version=think2.__version__, log_level="WARNING")
    has_text_rules = bool(client.setup.rules.on_text)

    @server.tool(annotations=_READ_ONLY)
    async def ask(
        question: str,
        context: Context[Any, Any],
        sources: Sources = None,
        system: Annotated[str | None, Field(description="A system prompt.")] = None,
        schema: Schema = None,
        effort: Effort = None,
    ) -> Reply:
        """Answer a question, check it by calculation, sources and further attempts, and say how far to trust it."""
        options = _given(sources=sources, system=system, schema=schema, effort=effort)
        async with _reporting(context) as report, aclosing(client.stream(question, **options)) as events:
            async for event in events:
                if isinstance(event, CallStarted):
                    report(event.purpose)
                elif isinstance(event, Finding) and not has_text_rules:
                    report(event.message)
        assert isinstance(event, Result)
        answer = without_drafts(event.answer) if has_text_rules else event.answer
        return Reply(
            **dict(_verdict(answer)), text=answer.text, value=answer.value, unit=answer.unit, parsed=answer.parsed
        )

    @server.tool(annotations=_READ_ONLY)
    async def check(
        question: str,
        answer: str,
        context: Context[Any, Any],
        sources: Sources = None,
        schema: Schema = None,
        effort: Effort = None,
        use_model: Annotated[bool, Field(description="False runs only the instant checks that need no model.")] = True,
    ) -> Verdict:
        """Judge an answer without rewriting it. Finds false arithmetic, and statements that the sources lack."""
        options = _given(sources=sources, schema=schema, effort=effort, max_calls=None if use_model else 0)
        async with _reporting(context) as report:
            report("checking")
            checked = await client.check(question, answer, **options)
        return _verdict(without_drafts(checked) if has_text_rules else checked)

    return server


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _verdict(answer: Answer) -> Verdict:
    failed = [finding for finding in answer.findings if not finding.passed]
    failed.sort(key=lambda finding: (not finding.is_confirmed_fault, not finding.is_fault, finding.ran))
    return Verdict(
        status=answer.status,
        confidence=answer.confidence,
        calibrated=answer.calibrated,
        conclusion=answer.trace.conclusion,
        findings=failed[:_MAX_FINDINGS],
        more_findings=len(failed[_MAX_FINDINGS:]),
        model=answer.model,
        usage=answer.usage,
    )


@asynccontextmanager
async def _reporting(context: Context[Any, Any]) -> AsyncIterator[Callable[[str], None]]:
    """Yield a function that reports progress. Turn think2's errors into `ToolError`s, which the agent can read."""
    messages: asyncio.Queue[str] = asyncio.Queue()

    async def send() -> None:
        for step in itertools.count(1):
            try:
                async with asyncio.timeout(_LONGEST_SILENCE):
                    message = await messages.get()
            except TimeoutError:
                message = "waiting for the model"
            await context.report_progress(step, message=message)

    sending = asyncio.create_task(send())
    try:
        yield messages.put_nowait
    except Think2Error as error:
        raise ToolError(str(error)) from None
    finally:
        sending.cancel()
