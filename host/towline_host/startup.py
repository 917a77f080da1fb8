"""Starting the engine in a process of Towline's own, as quickly as can be."""

import asyncio
import contextlib
import gc
import os
import sys
import threading
from collections.abc import Collection, Coroutine
from typing import Any, TypeVar

_T = TypeVar("_T")


def load_engine(schemes: Collection[str] = ("https",)) -> None:
    """Do the slowest parts of getting ready for links of these kinds. Call it before importing the engine."""
    gc.disable()  # `run` enables it again.
    if any("ftp" not in scheme for scheme in schemes):
        _import_aiohttp()
    if "https" in schemes:
        from towline.sources.http.client import web_trust

        def load_certificates() -> None:
            with contextlib.suppress(OSError):  # The download that needs them reports it.
                web_trust()

        # OpenSSL releases the GIL, so this overlaps the remaining imports.
        threading.Thread(target=load_certificates).start()


def _import_aiohttp() -> None:
    """Without the two certificate stores that it would load and Towline never uses: a quarter of its import time."""
    before = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        import aiohttp  # noqa: F401
    finally:
        if before is None:
            del os.environ["SSL_CERT_FILE"]
        else:
            os.environ["SSL_CERT_FILE"] = before


def run(main: Coroutine[Any, Any, _T]) -> _T:
    # What was imported lives for ever, so the collector need not look at it again.
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
    _allow_more_open_files()
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        return runner.run(main)


def _allow_more_open_files() -> None:
    """macOS starts at 256, which three downloads from three hosts come close to."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4096 if hard == resource.RLIM_INFINITY else min(4096, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
