"""Starts a bridge, and says hello to the daemon through it."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
from typing import IO, Any

from towline_host.frames import HEADER_SIZE, MAX_FRAME, PROTOCOL_VERSION, frame, payload_size

ANSWER_SECONDS = 25
_EXIT_SECONDS = 2
# A browser that is started from the desktop does not have these variables, so the bridge is tried without them.
_TERMINAL_ONLY = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "TOWLINE_HOME")


class Unanswered(Exception):
    """The message says what came in place of a welcome."""


def greet(command: list[str], *, as_browser: bool) -> dict[str, Any]:
    program, pipe = command[0], subprocess.PIPE
    environment = {name: value for name, value in os.environ.items() if not (as_browser and name in _TERMINAL_ONLY)}
    try:
        with tempfile.TemporaryFile() as errors:
            output = _ask(subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=errors, env=environment))
            errors.seek(0)
            last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
    except OSError as error:
        raise Unanswered(f"Cannot run {program}: {error.strerror}.") from None
    if not output:
        silence = f"gave no answer within {ANSWER_SECONDS} s" if output is None else "ended without an answer"
        raise Unanswered(f"The bridge {silence}. {last_words}".strip())
    try:
        answer = json.loads(output[HEADER_SIZE:])
        if "error" in answer:
            raise Unanswered(answer["error"]["message"])
        return {key: answer["result"][key] for key in ("version", "notices")}
    except (ValueError, LookupError, TypeError):
        text = output[:80].decode(errors="replace").partition("\n")[0]
        raise Unanswered(f"Something that {program} runs prints text, which ends the connection: {text}") from None


def _ask(bridge: "subprocess.Popen[bytes]") -> bytes | None:
    """Send a hello, and return the answer's frame or what came in its place. None if nothing came in time."""
    assert bridge.stdin and bridge.stdout
    answers: list[bytes] = []
    # Pipes have no timeout on Windows.
    reader = threading.Thread(target=_read_answer, args=(bridge.stdout, answers), daemon=True)
    reader.start()
    with contextlib.suppress(OSError), bridge.stdin:
        bridge.stdin.write(frame(json.dumps({"id": 1, "op": "hello", "protocol": PROTOCOL_VERSION}).encode()))
        reader.join(ANSWER_SECONDS)
    try:
        bridge.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        bridge.kill()
        return next(filter(None, answers), None)
    reader.join(_EXIT_SECONDS)
    return answers[0] if answers else None


def _read_answer(pipe: IO[bytes], answers: list[bytes]) -> None:
    data = b""
    while more := pipe.read(1 << 16):
        data += more
        while len(data) >= HEADER_SIZE and (end := HEADER_SIZE + payload_size(data[:HEADER_SIZE])) <= len(data):
            if not data[HEADER_SIZE:].startswith(b'{"id":0,'):  # The answer to the bridge's own report of proxies.
                answers.append(data[:end])
                return
            data = data[end:]
        if len(data) >= HEADER_SIZE and payload_size(data[:HEADER_SIZE]) > MAX_FRAME:
            break
    answers.append(data)
