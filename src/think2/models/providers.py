"""What differs between servers, as data. What is not known here, `Dialect` learns from the server's refusals."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from think2.errors import UsageError
from think2.settings import suggest

Fields = Mapping[str, Any]
AS_RECEIVED = "the one in which it sends thinking"
THINKING_BUDGET = "budget_tokens"
"""In a thinking switch, this key holds the server's minimum budget. The value sent is a share of the reply's cap."""


@dataclass(frozen=True, kw_only=True)
class Provider:
    """One provider's quirks. The config file can override them: see `settings.ProviderChanges`."""

    name: str
    address: str = ""
    """A pattern for `host:port`."""
    models: str = ""
    """A pattern for its model names, which identifies it behind a gateway."""
    thinking_on: Sequence[Fields] = ({},)
    """The ways to turn thinking on, in the order to try them. `{}` means that it is on unless turned off."""
    thinking_off: Sequence[Fields] = ({"reasoning_effort": "none"},)
    cap_field: str = "max_tokens"
    """Ollama silently ignores `max_completion_tokens`, so that name is used only where it is needed."""
    least_cap: int = 1
    prefills: bool = False
    earlier_thinking: str | None = AS_RECEIVED
    """The field of an assistant message in which it takes earlier thinking."""
    response_format: str = "json_schema"
    """The strictest format that it accepts: `json_schema`, `json_object` or `none`."""
    late_system: bool = True
    """Whether it takes a system turn that is not the first."""
    leave_out: Collection[str] = ()
    defaults: Fields = field(default_factory=dict)
    """Values for fields that a request does not set."""


def _efforts(*levels: str) -> tuple[Fields, ...]:
    return tuple({"reasoning_effort": level} for level in levels)


_TEMPLATE_ON, _TEMPLATE_OFF = ({"chat_template_kwargs": {"enable_thinking": on}} for on in (True, False))

PROVIDERS = (
    Provider(
        name="OpenAI",
        address=r"api\.openai\.com:|\.(openai|cognitiveservices)\.azure\.com:",
        models=r"(gpt-[4-9]|o[134])(?!.*(distill|gguf))",
        thinking_on=_efforts("medium"),
        cap_field="max_completion_tokens",
        earlier_thinking=None,
    ),
    Provider(
        name="Anthropic",
        address=r"api\.anthropic\.com:",
        models=r"claude-",
        thinking_on=({"thinking": {"type": "enabled", THINKING_BUDGET: 1024}}, {"thinking": {"type": "adaptive"}}),
        thinking_off=({"thinking": {"type": "disabled"}},),
    ),
    Provider(
        name="Gemini",
        address=r"(generativelanguage|aiplatform)\.googleapis\.com:",
        models=r"(models/)?gemini-",
        thinking_on=_efforts("medium"),
        thinking_off=_efforts("none", "minimal", "low"),
    ),
    Provider(name="xAI", address=r"api\.x\.ai:", models=r"grok-"),
    Provider(
        name="DeepSeek",
        address=r"api\.deepseek\.com:",
        thinking_on=({"thinking": {"type": "enabled"}},),
        thinking_off=({"thinking": {"type": "disabled"}},),
        earlier_thinking="reasoning_content",
        response_format="json_object",
    ),
    Provider(
        name="OpenRouter",
        address=r"openrouter\.ai:",
        thinking_on=({"reasoning": {"enabled": True}},),
        thinking_off=({"reasoning": {"effort": "none"}}, {"reasoning": {"effort": "minimal"}}),
        least_cap=16,
        earlier_thinking="reasoning",
    ),
    Provider(name="Groq", address=r"api\.groq\.com:", earlier_thinking="reasoning"),
    Provider(name="Mistral", address=r"\.mistral\.ai:", thinking_on=_efforts("high"), earlier_thinking=None),
    # Left unset, both become 1.0 on this route. These are the defaults of Ollama's own API.
    Provider(
        name="Ollama", address=r":11434$", earlier_thinking="reasoning", defaults={"temperature": 0.8, "top_p": 0.9}
    ),
)
# vLLM, SGLang and llama.cpp read the template's switch. Ollama on another port reads only the effort, and refuses
# any but "none" on a model that cannot think.
ANY_OTHER = Provider(
    name="other",
    thinking_on=(_TEMPLATE_ON, *_efforts("medium")),
    thinking_off=({**_TEMPLATE_OFF, "reasoning_effort": "none"}, *_efforts("none"), _TEMPLATE_OFF),
    prefills=True,
)

OPENS_THINKING = re.compile(r"deepseek-r1|r1-distill|qwq|-thinking|qwen3\.[5-9]", re.IGNORECASE)
"""Models assumed to have a chat template that writes `<think>`. For any model, the first reply settles it."""
WRITES_THINK_BLOCK = re.compile(rf"qwen3|smollm3|{OPENS_THINKING.pattern}", re.IGNORECASE)
"""Models on which some servers render a last assistant message with a `<think>` that the model did not write."""
_DROPS_LATE_SYSTEM = re.compile("smollm3", re.IGNORECASE)
"""Models whose chat template silently drops a system turn that is not the first."""
THINKING_FIELDS = ("reasoning_effort", "reasoning", "thinking")
"""Fields of a request that set thinking."""
STATE_FIELDS = ("reasoning_details", "extra_content", "thinking_blocks")
"""Fields of a reply that think2 does not read, and that a server may want back on the next turn."""


def find_provider(base_url: str, model: str) -> Provider:
    address = urlsplit(base_url)
    place = f"{address.hostname}:{address.port or ''}"
    by_address = (provider for provider in PROVIDERS if re.search(provider.address, place))
    by_model = (provider for provider in PROVIDERS if provider.models and re.match(provider.models, model))
    provider = next(by_address, None) or next(by_model, ANY_OTHER)
    return replace(provider, late_system=False) if _DROPS_LATE_SYSTEM.search(model) else provider


def changed(provider: Provider, changes: Fields) -> Provider:
    """The provider with the config file's overrides applied."""
    fields = dict(changes)
    if like := fields.pop("like", None):
        rows = {row.name.lower(): row for row in (*PROVIDERS, ANY_OTHER)}
        if like.lower() not in rows:
            raise UsageError(f"In the config file, like = {like!r} names no provider. {suggest(like.lower(), rows)}")
        provider = rows[like.lower()]
    if fields.get("earlier_thinking") == "none":
        fields["earlier_thinking"] = None
    return replace(provider, **fields) if fields else provider
