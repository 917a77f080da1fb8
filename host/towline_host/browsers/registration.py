"""Tells browsers where the native host is, for this user only."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from towline_host.browsers import files
from towline_host.browsers.extension import Family, extension_id

_FIREFOX_PROFILES = {"darwin": "../Firefox/profiles.ini"}.get(sys.platform, "firefox/profiles.ini")


@dataclass(frozen=True, slots=True)
class Browser:
    title: str
    programs: tuple[str, ...]
    """Its commands on Linux."""
    linux: str
    macos: str
    windows: str
    """Its data folder, beneath the system's folder for those."""
    registry_vendor: str = r"Google\Chrome"
    reads_chromes_folder_on: tuple[str, ...] = ()
    family: Family = "chromium"

    @property
    def data_folder(self) -> Path:
        if sys.platform == "win32":
            return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", self.windows)
        elif sys.platform == "darwin":  # noqa: RET505
            return Path.home() / "Library/Application Support" / self.macos
        elif self.family == "firefox":  # It looks for hosts here, even with its profiles under ~/.config.
            return Path.home() / self.linux
        else:
            return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", self.linux)

    @property
    def is_present(self) -> bool:
        # Registering makes the folder, so only the browser's own file in it counts.
        own_file = "Local State" if self.family == "chromium" else _FIREFOX_PROFILES
        return (self.data_folder / own_file).exists() or any(map(shutil.which, self.programs))


BROWSERS = {
    "chromium": Browser(
        "Chromium", ("chromium", "chromium-browser"), "chromium", "Chromium", "Chromium/User Data", "Chromium"
    ),
    "chrome": Browser(
        "Google Chrome",
        ("google-chrome", "google-chrome-stable"),
        "google-chrome",
        "Google/Chrome",
        "Google/Chrome/User Data",
    ),
    "edge": Browser(
        "Microsoft Edge",
        ("microsoft-edge",),
        "microsoft-edge",
        "Microsoft Edge",
        "Microsoft/Edge/User Data",
        r"Microsoft\Edge",
    ),
    "brave": Browser(
        "Brave",
        ("brave-browser", "brave"),
        "BraveSoftware/Brave-Browser",
        "BraveSoftware/Brave-Browser",
        "BraveSoftware/Brave-Browser/User Data",
        reads_chromes_folder_on=("darwin",),
    ),
    "vivaldi": Browser("Vivaldi", ("vivaldi",), "vivaldi", "Vivaldi", "Vivaldi/User Data"),
    "opera": Browser(
        "Opera",
        ("opera",),
        "opera",
        "com.operasoftware.Opera",
        "../Roaming/Opera Software/Opera Stable",
        reads_chromes_folder_on=("linux", "darwin"),
    ),
    "firefox": Browser(
        "Firefox", ("firefox", "firefox-esr"), ".mozilla", "Mozilla", "../Roaming/Mozilla", "Mozilla", family="firefox"
    ),
}


def register_in(data_folder: Path, launcher: Path, family: Family = "chromium") -> Path:
    """Write the host's manifest where a browser with this data folder looks, and return its path."""
    manifest, subfolder = files.template("host") | {"path": str(launcher)}, "NativeMessagingHosts"
    if family == "firefox":
        manifest["allowed_extensions"] = [extension_id(family)]
        subfolder = {"darwin": subfolder}.get(sys.platform, "native-messaging-hosts")
    else:
        manifest["allowed_origins"] = [f"chrome-extension://{extension_id()}/"]
    path = data_folder / subfolder / f"{manifest['name']}.json"
    files.put(path, files.as_json(manifest))
    return path


def register(browser: Browser, launcher: Path) -> None:
    if sys.platform == "win32":
        import winreg

        manifest = register_in(launcher.parent, launcher, browser.family)
        key = rf"Software\{browser.registry_vendor}\NativeMessagingHosts\{manifest.stem}"
        winreg.SetValue(winreg.HKEY_CURRENT_USER, key, winreg.REG_SZ, str(manifest))
    else:
        register_in(browser.data_folder, launcher, browser.family)
        if sys.platform in browser.reads_chromes_folder_on:
            register_in(BROWSERS["chrome"].data_folder, launcher)
