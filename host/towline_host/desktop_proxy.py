"""Whether the desktop's settings name a proxy that browsers follow and the engine cannot read. Every call blocks."""

import contextlib
import re
import subprocess
import sys

import platformdirs

_ANSWER_SECONDS = 2


def is_set() -> bool:
    if sys.platform == "win32":
        import winreg

        path = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
            return bool(winreg.QueryValueEx(key, "AutoConfigURL")[0])
        return False
    elif sys.platform == "darwin":  # noqa: RET505
        return _prints(r"(ProxyAutoConfig|ProxyAutoDiscovery|SOCKS)Enable : 1", "scutil", "--proxy")
    else:
        return _kde_has_proxy() or _prints("manual|auto", "gsettings", "get", "org.gnome.system.proxy", "mode")


def _kde_has_proxy() -> bool:
    with contextlib.suppress(OSError):
        text = (platformdirs.user_config_path() / "kioslaverc").read_text(errors="replace")
        return bool(re.search(r"^ProxyType\s*=\s*[1-9]", text, re.MULTILINE))
    return False


def _prints(pattern: str, *command: str) -> bool:
    try:
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_ANSWER_SECONDS)
    except subprocess.TimeoutExpired:
        return True  # In doubt, nothing goes out directly.
    except OSError:
        return False
    return bool(re.search(pattern.encode(), result.stdout))
