"""Usage: python -m towline_host.daemon STATE_FOLDER [SETTINGS_FILE]"""

import gc
import os
import sys
from pathlib import Path

from towline.system import files
from towline_host import edition
from towline_host.daemon import listener


def main() -> None:
    gc.disable()  # Until the imports are done.
    state = Path(sys.argv[1]).absolute()
    state.mkdir(0o700, parents=True, exist_ok=True)
    # Held until this process ends, however it ends.
    if not files.try_lock(os.open(state / "daemon.lock", os.O_CREAT | os.O_RDWR, 0o600)):
        return
    ours, before = edition.current(), edition.of_daemon(str(state))
    edition.record(str(state), ours)
    # Clients can line up during the slow imports, rather than start twins.
    door = listener.Listener(state)

    from towline_host import folders, startup
    from towline_host.daemon import logs

    logs.start(state)
    if ours != before:
        _refresh_extensions(state)
    startup.load_engine()
    from towline_host.daemon.server import serve

    startup.run(serve(state, Path(sys.argv[2] if sys.argv[2:] else folders.settings_file()), door))


def _refresh_extensions(state: Path) -> None:
    import logging

    from towline_host.browsers import receipt

    try:
        receipt.refresh_extensions(state)
    except OSError as error:
        logging.warning("the extension's folder was not refreshed: %s", error)


main()
