"""What the servers that serve a real folder have in common."""

import contextlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import wait_for_port


@dataclass
class Served:
    root: Path
    port: int

    def put(self, name, content):
        path = self.root / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(content.pieces())
        return content


@contextlib.contextmanager
def running(command, port):
    """A server that forks. Its children end with it."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port)
            yield process
        finally:
            psutil.Process(process.pid).suspend()  # Or it could fork once more.
            kill_children(process)
            process.kill()


def kill_children(process):
    for child in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
