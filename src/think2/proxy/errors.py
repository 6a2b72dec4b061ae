"""Errors in OpenAI's shape."""

import math
from typing import Any

from think2.errors import (
    AuthError,
    ContextOverflowError,
    ModelError,
    ModelNotFoundError,
    TransportError,
    UsageError,
    without_address,
)

LONGEST_PAUSE = 2.0
"""An upstream's Retry-After of more seconds than this is handed to the client, not waited out."""

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_LONGEST_MESSAGE = 1000


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        retry_after: float | None = None,
        may_retry: bool = False,
    ) -> None:
        super().__init__(message[:_LONGEST_MESSAGE])
        self.status, self.code, self.param = status, code, param and param[:200]
        self._retry_after, self._may_retry = retry_after, may_retry

    @property
    def error(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"message": str(self), "type": kind, "param": self.param, "code": self.code}

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        headers = [(b"x-should-retry", b"true" if self._may_retry else b"false")]
        if self._retry_after is not None:
            headers.append((b"retry-after", b"%d" % math.ceil(min(self._retry_after, 86400))))
        return headers


def invalid(param: str | None, message: str, code: str = "invalid_value") -> ApiError:
    return ApiError(400, code, message, param=param)


def unsupported(param: str, advice: str) -> ApiError:
    return invalid(param, f"{param!r:.100} is not supported. {advice}", "unsupported_parameter")


def api_error_for(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, ModelError):
        return _upstream(error)
    if isinstance(error, UsageError):
        return invalid(None, str(error))
    return ApiError(500, "internal_error", "The proxy failed. Its log has the cause, under this reply's x-request-id.")


def _upstream(error: ModelError) -> ApiError:
    message, status = without_address(str(error)), error.status or 0
    if isinstance(error, ContextOverflowError):
        # Clients that fall back to a larger model look for these words.
        return ApiError(400, "context_length_exceeded", f"This model's maximum context length is exceeded. {message}")
    if isinstance(error, TransportError):
        # Let the client retry only if the proxy has not already done so.
        may_retry = (error.retry_after or 0) > LONGEST_PAUSE
        code = "rate_limit_exceeded" if status == 429 else "upstream_unavailable"
        status = status if 400 <= status < 600 else 502
        return ApiError(status, code, message, retry_after=error.retry_after, may_retry=may_retry)
    if isinstance(error, ModelNotFoundError):
        return ApiError(404, "model_not_found", message)
    code = "upstream_key_refused" if isinstance(error, AuthError) else "upstream_refused"
    return ApiError(status if 400 <= status < 600 else 502, code, message)
