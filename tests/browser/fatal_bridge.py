"""Stands in front of the real launcher, and kills the daemon when a commit arrives, before passing it on.

Usage: python -m tests.browser.fatal_bridge LAUNCHER DOWN_FILE
It strikes once, makes DOWN_FILE, and fails for as long as that exists.
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.conftest import daemons
from towline_host.frames import HEADER_SIZE, frame, payload_size

launcher, down = sys.argv[1], Path(sys.argv[2])
struck = down.with_suffix(".struck")
if down.exists():
    sys.exit(1)
if struck.exists():
    os.execv(launcher, [launcher])

bridge = subprocess.Popen([launcher], stdin=subprocess.PIPE, bufsize=0)
while header := sys.stdin.buffer.read(HEADER_SIZE):
    payload = sys.stdin.buffer.read(payload_size(header))
    if b'"op":"commit"' in payload:
        struck.touch()
        down.touch()
        for daemon in daemons(os.environ["TOWLINE_HOME"]):
            daemon.kill()
        break
    bridge.stdin.write(frame(payload))
bridge.kill()
