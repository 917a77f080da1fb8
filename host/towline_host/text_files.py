"""Reads the files that people write: settings, lists, exports."""

import json

from towline.errors import InvalidInput

MAX_BYTES = 32 << 20


def label(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text(path: str, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with any line ends. `-` is standard input."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InvalidInput(f"{label(path)} is over {MAX_BYTES >> 20} MiB")
        text = data.decode(json.detect_encoding(data), errors)
    except OSError as error:
        raise InvalidInput(f"cannot read {label(path)}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{label(path)} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
