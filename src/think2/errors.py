"""Every exception that think2 raises on purpose. A message names the cause and the fix."""

import re

_ADDRESS = re.compile(r"https?://[^\s\"')]*[^\s\"').,:]|(?<![\w.-])(?:localhost|[\w-]++(?>\.[\w-]++)++):\d{2,5}\b")
_PROVIDER_TABLE = re.compile(r'(?<=\[providers\.")[^"]*')


def without_address(message: str) -> str:
    """An error's message as the proxy's callers may see it."""
    message = _ADDRESS.sub("the model's server", _PROVIDER_TABLE.sub("BASE_URL", message))
    return message[:1].upper() + message[1:]


class Think2Error(Exception):
    """The base of all errors. The command prints the message and exits with `exit_code`."""

    exit_code = 1


class UsageError(Think2Error, ValueError):
    """An argument, a setting or a file of the caller's is wrong."""

    exit_code = 2


class MissingExtraError(UsageError):
    """An optional dependency is not installed."""

    @classmethod
    def for_extra(cls, extra: str, purpose: str) -> "MissingExtraError":
        return cls(f'{purpose} needs the "{extra}" extra. In your think2 checkout, run: pip install ".[{extra}]"')


class SandboxError(Think2Error):
    """Model-written code cannot be run safely on this machine."""


class RunError(Think2Error):
    """A run folder cannot be read or written, or the run had to stop."""


class GateError(Think2Error):
    """An evaluation did not pass `fail_under` or `baseline`."""


class ModelError(Think2Error):
    """A model could not be loaded, or refused a request. Asking again would not help."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.prompt_tokens = self.completion_tokens = 0
        """The tokens that the call used before it failed, as far as they are known."""


class AuthError(ModelError):
    """The server refused the key, or the account has no credit."""


class ModelNotFoundError(ModelError, UsageError):
    """No model goes by that name."""

    exit_code = 2


class ContextOverflowError(ModelError):
    """The prompt does not fit the model's context."""


class ModerationError(ModelError):
    """The server's content filter declined the question."""


class TransportError(ModelError):
    """The server was unreachable, busy, or broke off. The same request may succeed later."""

    def __init__(self, message: str, *, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message, status=status)
        self.retry_after = retry_after
