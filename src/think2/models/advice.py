"""The model, and the decoding that its makers recommend, where the user leaves them open."""

from dataclasses import replace

from think2.models.base import Request

DEFAULT_MODEL = "Qwen/Qwen3-1.7B-GGUF"
FALLBACK_MODEL = "HuggingFaceTB/SmolLM3-3B"
DEFAULT_MODELS = (DEFAULT_MODEL, FALLBACK_MODEL, "HuggingFaceTB/SmolLM2-1.7B-Instruct")
"""All that a run or profile may have got by naming no model. The last was the fallback of earlier releases."""


def with_advice(request: Request, model_name: str) -> Request:
    name = model_name.lower()
    if request.temperature == 0:
        return request
    top_k = None
    if "qwen3" in name:
        thinks = request.thinking is not False and "instruct" not in name
        temperature, top_p = (0.6, 0.95) if thinks else (0.7, 0.8)
        top_k = 20
    elif "smollm3" in name:
        temperature, top_p = 0.6, 0.95
    elif "smollm2" in name:
        temperature, top_p = 0.2, 0.9
    else:
        return request
    return replace(
        request,
        temperature=request.temperature or temperature,
        top_p=request.top_p or top_p,
        top_k=request.top_k or top_k,
    )


def local_limits(model_name: str) -> tuple[int, int]:
    """The default context and reply cap in the embedded engine. Thinking needs room; small models only ramble."""
    name = model_name.lower()
    if "qwen3" in name or "smollm3" in name:
        return 16384, 8192
    return (8192, 1024) if "smollm2" in name else (8192, 4096)


def thinks_by_default(model_name: str) -> bool:
    """True for models that are known to think unless they are told not to."""
    name = model_name.lower()
    return ("qwen3" in name or "smollm3" in name) and not any(
        kind in name for kind in ("instruct", "thinking", "coder")
    )
