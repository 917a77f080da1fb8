"""The daemon's rotating log. Nothing goes to stdout, and no URL's query or login gets in."""

import logging
import logging.handlers
import os
import queue
import re
import sys
from io import TextIOWrapper
from pathlib import Path

from towline_host.endpoint import LOG_NAME

MAX_LOG_BYTES = 1 << 20
OLD_LOGS = 3
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=[\w/])\?[^\s'\"]+")


class _Scrubbed(logging.Formatter):
    """Our own messages hold no secret. A library's exception may."""

    def format(self, record: logging.LogRecord) -> str:
        return _URL_SECRETS.sub("***", super().format(record))


class _OwnerOnlyFile(logging.handlers.RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="backslashreplace")


def start(state: Path) -> None:
    import atexit

    file = _OwnerOnlyFile(state / LOG_NAME, maxBytes=MAX_LOG_BYTES, backupCount=OLD_LOGS)
    file.setFormatter(_Scrubbed("%(asctime)s %(levelname)s %(message)s"))
    # Written on a thread, since the disk may be slow.
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    writer = logging.handlers.QueueListener(records, file)
    writer.start()
    atexit.register(writer.stop)
    logging.root.addHandler(logging.handlers.QueueHandler(records))
    logging.root.setLevel(logging.INFO)
    for talkative in ("watchfiles", "wakepy"):
        logging.getLogger(talkative).setLevel(logging.WARNING)
    sys.excepthook = lambda kind, error, trace: logging.critical("the daemon failed", exc_info=(kind, error, trace))
