"""The browsers that Towline knows, and where each keeps its files on each system."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from towline_host.browsers.extension import Family

Sandbox = Literal["Snap", "Flatpak"]
_CHROME_KEY = r"Google\Chrome"


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


@dataclass(frozen=True, slots=True, kw_only=True)
class Browser:
    name: str
    title: str
    programs: tuple[str, ...]
    """Its commands on Linux."""
    linux: str
    macos: str
    windows: str
    """Its data folder, beneath the system's folder for those."""
    bundle: str
    flatpak: str
    registry_vendors: tuple[str, ...] = (_CHROME_KEY,)
    reads_chromes_folder_on: tuple[str, ...] = ()
    family: Family = "chromium"

    @property
    def data_folder(self) -> Path:
        local = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local")
        # Firefox looks for hosts in ~/.mozilla, even with its profiles under ~/.config.
        linux = (Path.home() if self.family == "firefox" else config_home()) / self.linux
        others = {"win32": local / self.windows, "darwin": Path.home() / "Library/Application Support" / self.macos}
        return Path(os.path.normpath(others.get(sys.platform, linux)))

    @property
    def channel_folders(self) -> list[Path]:
        """Of its beta, developer and nightly builds, which add a word to the folder's name."""
        folder = self.data_folder
        return sorted(file.parent for file in folder.parent.glob(f"{folder.name}[- ]*/Local State"))

    @property
    def is_present(self) -> bool:
        """Whether it is installed, other than as a Snap or Flatpak."""
        folder = self.data_folder
        # Registering makes the folder, so only the browser's own file in it counts.
        signs = [folder / "Local State", *self.channel_folders]
        if self.family == "firefox":
            profiles = (folder / "firefox", folder.parent / "Firefox", config_home() / "mozilla/firefox")
            signs = [each / "profiles.ini" for each in profiles]
        signs += [Path(root, "Applications", f"{self.bundle}.app") for root in ("/", Path.home())]
        # With a Snap installed, the command is the Snap's, or a script that runs it.
        return any(map(os.path.exists, signs)) or (self._has_command() and "Snap" not in self.sandboxes)

    @property
    def sandboxes(self) -> list[Sandbox]:
        """The confined packages that it is installed as."""
        data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
        signs: dict[Sandbox, list[Path]] = {
            "Snap": [Path(root, "snap", self.name) for root in ("/", "/var/lib/snapd", Path.home())],
            "Flatpak": [
                *(Path(root, "flatpak/app", self.flatpak) for root in ("/var/lib", data_home)),
                Path.home() / ".var/app" / self.flatpak,
            ],
        }
        return [sandbox for sandbox, paths in signs.items() if any(map(os.path.isdir, paths))]

    @property
    def can_reach_host(self) -> bool:
        """A confined Firefox asks a desktop portal, which reads the usual registration. The others have no way out."""
        return self.is_present or (self.family == "firefox" and bool(self.sandboxes))

    def _has_command(self) -> bool:
        return any(map(shutil.which, self.programs))


_ALL = (
    Browser(
        name="chromium",
        title="Chromium",
        programs=("chromium", "chromium-browser"),
        linux="chromium",
        macos="Chromium",
        windows="Chromium/User Data",
        bundle="Chromium",
        flatpak="org.chromium.Chromium",
        registry_vendors=("Chromium",),
    ),
    Browser(
        name="chrome",
        title="Google Chrome",
        programs=("google-chrome", "google-chrome-stable"),
        linux="google-chrome",
        macos="Google/Chrome",
        windows="Google/Chrome/User Data",
        bundle="Google Chrome",
        flatpak="com.google.Chrome",
    ),
    Browser(
        name="edge",
        title="Microsoft Edge",
        programs=("microsoft-edge", "microsoft-edge-stable"),
        linux="microsoft-edge",
        macos="Microsoft Edge",
        windows="Microsoft/Edge/User Data",
        bundle="Microsoft Edge",
        flatpak="com.microsoft.Edge",
        registry_vendors=(r"Microsoft\Edge",),
    ),
    Browser(
        name="brave",
        title="Brave",
        programs=("brave-browser", "brave"),
        linux="BraveSoftware/Brave-Browser",
        macos="BraveSoftware/Brave-Browser",
        windows="BraveSoftware/Brave-Browser/User Data",
        bundle="Brave Browser",
        flatpak="com.brave.Browser",
        reads_chromes_folder_on=("darwin",),
    ),
    Browser(
        name="vivaldi",
        title="Vivaldi",
        programs=("vivaldi", "vivaldi-stable"),
        linux="vivaldi",
        macos="Vivaldi",
        windows="Vivaldi/User Data",
        bundle="Vivaldi",
        flatpak="com.vivaldi.Vivaldi",
    ),
    Browser(
        name="opera",
        title="Opera",
        programs=("opera",),
        linux="opera",
        macos="com.operasoftware.Opera",
        windows="../Roaming/Opera Software/Opera Stable",
        bundle="Opera",
        flatpak="com.opera.Opera",
        registry_vendors=(_CHROME_KEY, "Opera Software"),
        reads_chromes_folder_on=("linux", "darwin"),
    ),
    Browser(
        name="firefox",
        title="Firefox",
        programs=("firefox", "firefox-esr"),
        linux=".mozilla",
        macos="Mozilla",
        windows="../Roaming/Mozilla",
        bundle="Firefox",
        flatpak="org.mozilla.firefox",
        registry_vendors=("Mozilla",),
        family="firefox",
    ),
)
BROWSERS = {browser.name: browser for browser in _ALL}
