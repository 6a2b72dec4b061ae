"""The real model that the live tests use."""

import struct

from think2.models.embedded.hub import locate

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def small_gguf():
    return locate(SMALL_MODEL, print)[1]


def with_template(template, path):
    """Copies the model with another chat template. The gguf package takes ten seconds to read its vocabulary."""
    key = b"tokenizer.chat_template" + struct.pack("<I", 8)  # 8 is the type of strings
    before, rest = small_gguf().read_bytes().split(key)
    (length,) = struct.unpack_from("<Q", rest)
    # A comment pads it, so that the tensors stay aligned to 32 bytes.
    text = template.encode() + b"{#"
    text += b" " * ((length - len(text) - 2) % 32) + b"#}"
    path.write_bytes(b"".join([before, key, struct.pack("<Q", len(text)), text, memoryview(rest)[8 + length :]]))
    return path
