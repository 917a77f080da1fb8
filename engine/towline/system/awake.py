"""Keeps the machine from idle sleep. The screen may still go dark."""

import logging
import threading

log = logging.getLogger(__name__)


class StayAwake:
    def __init__(self) -> None:
        self._released: threading.Event | None = None

    def hold(self) -> None:
        if self._released is None:
            self._released = threading.Event()
            # wakepy blocks, and wants to be left on the thread that entered it.
            threading.Thread(target=_hold_until, args=[self._released], name="awake", daemon=True).start()

    def release(self) -> None:
        if self._released:
            self._released.set()
            self._released = None


def _hold_until(released: threading.Event) -> None:
    try:
        from wakepy import keep

        with keep.running(on_fail="pass") as mode:
            if not mode.active:
                log.info("this system offers no way to keep it awake")
            released.wait()
    except Exception:
        log.warning("cannot keep the machine awake", exc_info=True)
