"""Whether some program is still writing a file."""

import os
import sys
from pathlib import Path


def is_being_written(path: Path) -> bool:
    """False also where the system cannot tell, as on macOS, on shares and for another user's file. It blocks."""
    try:
        if sys.platform == "win32":
            os.rename(path, path)
        elif sys.platform == "linux":
            import fcntl
            import signal

            with path.open("rb") as file:
                # A writer arriving now would send SIGIO, which kills. This signal is ignored.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        sharing_violation = 32
        return isinstance(error, BlockingIOError) or getattr(error, "winerror", None) == sharing_violation
    return False
