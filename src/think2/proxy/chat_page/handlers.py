"""What the page asks of the server: an answer's events, and a file's text."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from think2.proxy.answering import blocked, is_in_doubt
from think2.proxy.body import check_shape, read_upload
from think2.proxy.chat_page.events import EventRenderer
from think2.proxy.chat_page.quotations import Sources
from think2.proxy.exchange import HttpExchange
from think2.proxy.reply import encode
from think2.proxy.service import Service
from think2.reasoning.records.events import Event
from think2.reasoning.records.query import Query
from think2.text.documents import find_notices


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Turn(_Strict):
    role: Literal["user", "assistant"]
    content: str


class _Document(_Strict):
    name: str
    text: str


class QuestionBody(_Strict):
    messages: list[_Turn] = Field(min_length=1, fail_fast=True)
    documents: Annotated[list[_Document], Field(fail_fast=True)]
    effort: Literal["low", "medium", "high"] | None = None


class UploadBody(_Strict):
    name: str = Field(max_length=255)
    data: str


async def read_file(exchange: HttpExchange, body: dict[str, Any]) -> None:
    check_shape(UploadBody, body)
    text = await asyncio.to_thread(read_upload, body["name"], body["data"])
    await exchange.send_json(200, encode({"text": text, "notices": find_notices([text])}).encode())


async def answer_events(
    service: Service, exchange: HttpExchange, body: dict[str, Any]
) -> AsyncGenerator[dict[str, Any], None]:
    options: dict[str, Any] = {"effort": body["effort"]} if "effort" in body else {}
    options["sources"] = [document["text"] for document in body["documents"]]
    exchange.reply_id = f"chat_{exchange.token}"
    exchange.asked = Query(
        messages=tuple(body["messages"]), kind="text", form="open", sources=tuple(options["sources"])
    )
    blocks = service.options.on_doubt == "block"
    texts = [(document["name"], document["text"]) for document in body["documents"]]
    texts += [("Your message", message["content"]) for message in body["messages"] if message["role"] == "user"]
    renderer = EventRenderer(Sources(texts), may_withhold=blocks or bool(service.client.setup.rules.on_text))
    pending: list[Event] = []

    def listen(event: Event) -> None:
        exchange.listen(event)
        pending.append(event)

    work = asyncio.create_task(service.client.answer(body["messages"], options | {"strategy": "auto"}, listen))
    try:
        while pending or not work.done():
            await asyncio.wait([work], timeout=renderer.pause)
            events, pending = pending, []
            for step in await asyncio.to_thread(renderer.steps, events) if events else ():
                yield step
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)
    answer = work.result()
    exchange.result = blocked(answer, service.options.block_reply) if blocks and is_in_doubt(answer) else answer
    yield {"id": exchange.reply_id, "answer": await asyncio.to_thread(renderer.answer, exchange.result)}
