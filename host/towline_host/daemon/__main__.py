"""Usage: python -m towline_host.daemon STATE_FOLDER"""

import os
import sys
from pathlib import Path

from towline.system import files
from towline_host.daemon import listener


def main() -> None:
    state = Path(sys.argv[1]).absolute()
    state.mkdir(0o700, parents=True, exist_ok=True)
    # Held until this process ends, however it ends.
    if not files.try_lock(os.open(state / "daemon.lock", os.O_CREAT | os.O_RDWR, 0o600)):
        return
    # Clients can line up during the slow imports, rather than start twins.
    door = listener.Listener(state)

    from towline_host import startup
    from towline_host.daemon import logs

    logs.start(state)
    startup.load_engine()
    from towline_host.daemon.server import serve

    startup.run(serve(state, door))


main()
