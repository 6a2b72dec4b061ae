"""Arguments, `THINK2_*` variables and the TOML file, merged into one object in that order of precedence."""

import codecs
import difflib
import logging
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit, urlunsplit

import platformdirs
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    SecretStr,
    ValidationError,
    field_validator,
)

from think2.errors import UsageError

log = logging.getLogger("think2")

MAX_SETTINGS_BYTES = 1 << 20
_BYTE_ORDER_MARKS = {
    "utf-8-sig": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # before UTF-16, whose mark begins one of these
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_SAVE_AS_UTF8 = "Save it as UTF-8."
OPENAI_URL = "https://api.openai.com/v1"

Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Urls = Annotated[
    str, BeforeValidator(lambda urls: ",".join(map(str, urls)) if isinstance(urls, list | tuple) else urls)
]
"""One address, or several with commas between them."""
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Ways = Annotated[list[dict[str, JsonValue]], BeforeValidator(lambda ways: [ways] if isinstance(ways, dict) else ways)]
"""Request fields, or several sets of them to try in order."""
Omissible = Literal[
    "cache_control", "chat_template_kwargs", "logprobs", "min_p", "presence_penalty", "reasoning", "reasoning_effort",
    "seed", "stream_options", "temperature", "thinking", "top_k", "top_p",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Prices:
    """Prices per million tokens."""

    input: float = 0.0
    output: float = 0.0
    cached_input: float | None = None

    @property
    def cached(self) -> float:
        """The price of cached prompt tokens. It defaults to the input price."""
        return self.input if self.cached_input is None else self.cached_input

    def cost(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0) -> float:
        """`cached_tokens` are among `prompt_tokens`."""
        saved = cached_tokens * (self.input - self.cached)
        return (prompt_tokens * self.input - saved + completion_tokens * self.output) / 1e6


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class ProviderChanges(_Table):
    """A `[providers."URL"]` or `[models.NAME.provider]` table: changes to a row of `models.providers`."""

    like: str | None = None
    thinking_on: Ways | None = None
    thinking_off: Ways | None = None
    cap_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    least_cap: Count | None = None
    prefills: bool | None = None
    earlier_thinking: Literal["reasoning", "reasoning_content", "none"] | None = None
    response_format: Literal["json_schema", "json_object", "none"] | None = None
    late_system: bool | None = None
    leave_out: list[Omissible] | None = None
    defaults: dict[str, JsonValue] | None = None


class NamedModel(_Table):
    """A `[models.NAME]` table of the config file."""

    name: str | None = None
    base_url: Urls | None = None
    requests_per_minute: Rate | None = None
    tokens_per_minute: Rate | None = None
    api_key_env: str | None = None
    input_price: Price | None = None
    cached_input_price: Price | None = None
    output_price: Price | None = None
    provider: ProviderChanges | None = None


class Settings(_Table):
    model: str | None = None
    base_url: Urls | None = None
    api_key: SecretStr | None = None
    requests_per_minute: Rate | None = None
    tokens_per_minute: Rate | None = None
    input_price: Price | None = None
    cached_input_price: Price | None = None
    output_price: Price | None = None
    escalate_to: tuple[str, ...] = ()
    timeout: Seconds = 600
    retries: Annotated[int, Field(ge=0, le=100)] = 4
    context: Annotated[int, Field(ge=256, le=1 << 21)] | None = None
    concurrency: Annotated[int, Field(ge=1, le=4096)] | None = None
    plugins: tuple[str, ...] = ()
    rules: Path | None = None
    unsafe_code: bool = False

    strategy: str = "auto"
    effort: float | str | None = None
    profile: Path | None = None
    prompts: Path | None = None
    samples: Annotated[int, Field(ge=1, le=1000)] = 5
    max_tokens: Count | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    thinking: bool | None = None
    logprobs: bool = False
    seed: Annotated[int, Field(ge=0, lt=1 << 31)] | None = None
    max_total_tokens: Count | None = None
    max_calls: Count | None = None
    max_seconds: Seconds | None = None

    models: Mapping[str, NamedModel] = {}
    providers: Mapping[str, ProviderChanges] = {}

    @field_validator("providers")
    @classmethod
    def _by_address(cls, tables: Mapping[str, ProviderChanges]) -> Mapping[str, ProviderChanges]:
        try:
            return {_without_query(normalise_url(url)): table for url, table in tables.items()}
        except UsageError:
            raise ValueError('Name each table by its base URL, as in [providers."http://localhost:8000/v1"]') from None

    @field_validator("escalate_to", "plugins", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value

    def override(self, given: Mapping[str, Any]) -> "Settings":
        """A copy with those of `given` that are not `None`."""
        changes = _checked(given, "")
        return self.model_copy(update=changes) if changes else self

    def endpoint(self, name: str | None = None) -> "Endpoint":
        """The endpoint of the main model, or of the named one, such as a judge.

        A key is only ever paired with the URL that it was given for.
        """
        is_main = name is None
        label = self.model if is_main else name
        named = self.models.get(label or "", NamedModel())
        url = self.base_url if is_main or label not in self.models else None
        key = self.api_key if is_main or url else None
        urls = _addresses(url or named.base_url)
        secret = key.get_secret_value().strip() if key else None
        if not secret and named.api_key_env and (not named.base_url or urls == _addresses(named.base_url)):
            secret = os.environ.get(named.api_key_env, "").strip()
            if not secret:
                raise UsageError(f"Model {label!r} takes its key from {named.api_key_env}, which is not set. Set it.")
        secret = secret or _openai_key_for(urls)
        if secret and not (secret.isascii() and secret.isprintable()):
            raise UsageError("The API key holds a line break or a non-ASCII character. Copy it again.")
        prices = self._prices(named, is_main=is_main)
        limits = self if is_main or label not in self.models else named
        requests = limits.requests_per_minute or named.requests_per_minute
        tokens = limits.tokens_per_minute or named.tokens_per_minute
        if named.provider and not urls:
            raise UsageError(f"Model {label!r} has a provider table, which is for a server. Give it a base_url.")
        tables = [*(self.providers.get(_without_query(url)) for url in urls), named.provider]
        changes = {name: value for table in tables for name, value in table or () if value is not None}
        return Endpoint(named.name or label, urls, secret, prices, requests, tokens, changes)

    def _prices(self, named: NamedModel, *, is_main: bool) -> Prices | None:
        """Top-level prices replace those in the main model's table. A cached price given alone replaces only that."""
        priced = self if is_main and (self.input_price, self.output_price) != (None, None) else named
        cached = (self if is_main and self.cached_input_price is not None else priced).cached_input_price
        if cached is not None and (priced.input_price is None or cached > priced.input_price):
            raise UsageError(
                "A cached input price needs an input price that is at least as high. "
                "Give --input-price, or input_price in the model's table."
            )
        if priced.input_price is None and priced.output_price is None:
            return None
        return Prices(priced.input_price or 0.0, priced.output_price or 0.0, cached)


@dataclass(frozen=True)
class Endpoint:
    name: str | None
    urls: tuple[str, ...] = ()
    """The servers that run it; none if it runs on this machine."""
    api_key: str | None = field(default=None, repr=False)
    prices: Prices | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    provider: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The fields of `ProviderChanges` that the config file sets."""


def load_settings(given: Mapping[str, Any], config: str | Path | None = None) -> Settings:
    arguments = _checked(given, "")
    variables = {name: os.environ.get(f"THINK2_{name.upper()}") or None for name in Settings.model_fields}
    del variables["models"], variables["providers"]
    layers = [_read_config(config), _checked(variables, "THINK2_"), arguments]
    models = layers[0].get("models", {})
    merged: dict[str, Any] = {}
    for layer in layers:
        # A named model's address and key override those from a lower-precedence layer.
        if named := models.get(layer.get("model")):
            if merged.pop("base_url", None) or named.api_key_env:
                merged.pop("api_key", None)
        elif "base_url" in layer and _addresses(merged.get("base_url")) not in ((), _addresses(layer["base_url"])):
            merged.pop("api_key", None)  # it was given for another server
        merged |= layer
    return Settings().model_copy(update=merged)


def cache_dir() -> Path:
    """Where converted models and benchmark data are kept."""
    return Path(os.environ.get("THINK2_CACHE_DIR") or platformdirs.user_cache_dir("think2")).expanduser()


def _addresses(urls: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(normalise_url(url) for url in (urls or "").split(",") if url.strip()))


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def normalise_url(url: str) -> str:
    """Accept a server's address with or without `/v1` and `/chat/completions`."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UsageError("The base URL is not a web address. Write it like http://localhost:8000/v1")
    if parts.username or parts.password:
        raise UsageError("The base URL holds a user name or password. Pass the key with --api-key instead.")
    path = parts.path.rstrip("/")
    path = path.removesuffix("/chat/completions") if path else "/v1"
    return urlunsplit((parts.scheme, parts.netloc.lower(), path, parts.query, ""))


def _openai_key_for(urls: tuple[str, ...]) -> str | None:
    trusted = [OPENAI_URL]
    if (own := os.environ.get("OPENAI_BASE_URL", "").strip()).startswith(("http://", "https://")):
        trusted.append(own)
    if urls and set(urls) <= set(map(normalise_url, trusted)):
        return os.environ.get("OPENAI_API_KEY", "").strip() or None
    return None


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark at the start names. Decoding with it removes the mark."""
    return next((name for name, marks in _BYTE_ORDER_MARKS.items() if data.startswith(marks)), None)


def decode_text(data: bytes, what: str = "The text", encoding: str | None = None, *, fix: str = _SAVE_AS_UTF8) -> str:
    """Decode with LF line endings, by the byte-order mark if there is one, else `encoding`, else UTF-8."""
    encoding = marked_encoding(data) or encoding or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        lines = re.split(r"\r\n?|\n", error.object[: error.start].decode(encoding, "replace"))
        after = f", after {lines[-1][-30:]!r}" if lines[-1] else ""
        raise UsageError(
            f"{what} is not valid {encoding.upper().removesuffix('-SIG')}: line {len(lines):,}, "
            f"column {len(lines[-1]) + 1:,} has the byte 0x{error.object[error.start]:02X}{after}. {fix}"
        ) from None
    if "\0" in text:
        raise UsageError(f"{what} is not text, or is UTF-16 with no byte-order mark. {fix}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: str | os.PathLike[str], pieces: Iterable[bytes]) -> None:
    """Write the whole file or nothing, so that a failure leaves an older one intact."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".think2-{os.urandom(8).hex()}.tmp")
    try:
        with scratch.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def read_text(path: Path, what: str) -> str:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_SETTINGS_BYTES:
        raise UsageError(f"The {what} {path} is over the limit of 1 MiB. Check that it is the right file.")
    return decode_text(data, f"The {what} {path}")


def read_toml(path: Path, what: str) -> dict[str, Any]:
    return parse_toml(read_text(path, what), path, what)


def parse_toml(text: str, path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"The {what} {path} is not valid TOML: {error}. Fix that line.") from None


def suggest(name: str, known: Iterable[str]) -> str:
    """The tail of an "unknown name" message."""
    names = list(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


def _read_config(config: str | Path | None) -> dict[str, Any]:
    # Never from the working folder: a config file can load plugins and say where keys are sent.
    named = config or os.environ.get("THINK2_CONFIG")
    path = Path(named or platformdirs.user_config_path("think2") / "config.toml").expanduser()
    if not named and not path.exists():
        return {}
    values = _checked(read_toml(path, "config file"), f"In the config file {path}, ")
    files = values.keys() & {"prompts", "profile", "rules"}
    return values | {key: path.parent / values[key].expanduser() for key in files}


def _checked(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    present = {name: value for name, value in values.items() if value is not None}
    if not present:
        return {}
    settings = validated(Settings, present, source)
    return {name: getattr(settings, name) for name in present}


Table = TypeVar("Table", bound=BaseModel)


def validated(table: type[Table], values: Mapping[str, Any], source: str) -> Table:
    try:
        return table.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    name = ".".join(map(str, problem["loc"]))
    where = source + (name.upper() if source == "THINK2_" else name)
    if problem["type"] == "extra_forbidden":
        is_provider = problem["loc"][0] == "providers" or len(problem["loc"]) > 3
        known = (table if len(problem["loc"]) == 1 else ProviderChanges if is_provider else NamedModel).model_fields
        raise UsageError(f"{where} is not a setting. {suggest(str(problem['loc'][-1]), known)}")
    reason = problem["msg"].replace("Input should", "It should").removeprefix("Value error, ")
    raise UsageError(f"{where} has a wrong value. {reason}.")
