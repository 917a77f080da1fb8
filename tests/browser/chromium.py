"""Real Chromium under Selenium, with the real extension, bridge and daemon. The benchmark uses this too."""

import contextlib
import json
import os
import shutil

import websocket
from selenium import webdriver

from tests.browser.driven import Driven, add_blank_page, wait_for
from tests.browser.packing import install_packed
from towline_host.browsers.chromium import Profile
from towline_host.browsers.extension import extension_id

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
    # The address bar's own web pages and the window's animations cost about a fifth of a test's processor time.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "--animation-duration-scale=0",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
]
_OPEN_GIVEN_PAGES = 4
_WINDOW = "--window-size=1280,900"


class Chromium(Driven):
    """The profile lives in `folder`, and can be opened again. The daemon is the one of $TOWLINE_HOME.

    `downloads` is the browser's own download folder. `adjust` gets the Profile before the browser starts.
    With `installed`, the extension is a packed one instead of a loaded folder.
    """

    family = "chromium"

    def __init__(self, folder, downloads, *, extension=True, installed=False, arguments=(), adjust=None):
        self.profile = Profile.create(folder)
        add_blank_page(self.profile.extension)
        if adjust:
            adjust(self.profile)
        own_id = install_packed(self.profile) if installed else extension_id()
        for host in self.profile.data_folder.glob("*/towline.bridge.json"):
            host.write_text(host.read_text().replace(extension_id(), own_id))
        self.base = f"chrome-extension://{own_id}"
        # The worker opens its storage right after adding its listeners.
        storage = self.profile.data_folder / "Default" / "Local Extension Settings" / own_id
        is_first_run = not storage.exists()
        os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for argument in [
            *self.profile.arguments(with_extension=extension and not installed),
            *QUIET,
            _WINDOW,
            *arguments,
        ]:
            options.add_argument(argument)
        options.add_argument("--headless")
        # Setting the folder through DevTools instead would silence onDeterminingFilename.
        preferences = {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.automatic_downloads": 1,
            # chromedriver may wait for ever for the new-tab page, which wants the internet.
            "session.restore_on_startup": _OPEN_GIVEN_PAGES,
            "session.startup_urls": ["about:blank"],
            f"extensions.settings.{own_id}.incognito": True,
        }
        options.add_experimental_option("prefs", preferences)
        # That switch would keep a packed extension from being installed.
        options.add_experimental_option("excludeSwitches", ["disable-default-apps"])
        # Or else the driver does not list the tabs that the extension opens.
        options.add_experimental_option("enableExtensionTargets", True)
        self._begin(webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))))
        if extension:
            try:
                wait_for(lambda: storage.exists() and self._worker())
                if is_first_run:
                    self.dismiss_welcome()
            except BaseException:
                self.quit()
                raise

    def dismiss_welcome(self):
        """It may have opened before the driver chose its first tab."""
        wait_for(lambda: len(self.driver.window_handles) == 2)
        if self.driver.current_url != "about:blank":
            [self._page_tab] = set(self.driver.window_handles) - {self._page_tab}
        super().dismiss_welcome()

    def stop_worker(self):
        """As the browser does to an idle one."""
        self.driver.execute_cdp_cmd("ServiceWorker.enable", {})
        self.driver.execute_cdp_cmd("ServiceWorker.stopAllWorkers", {})

    def worker_is_awake(self):
        return bool(self._worker())

    def clear_cookies(self):
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})

    def _worker(self):
        targets = self.driver.execute_cdp_cmd("Target.getTargets", {})["targetInfos"]
        return next((each for each in targets if each["type"] == "service_worker" and self.base in each["url"]), None)

    def in_worker(self, expression):
        address = self.driver.capabilities["goog:chromeOptions"]["debuggerAddress"].replace("localhost", "127.0.0.1")
        url = f"ws://{address}/devtools/page/{wait_for(self._worker)['targetId']}"
        with contextlib.closing(websocket.create_connection(url, timeout=30, suppress_origin=True)) as socket:
            socket.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": {"expression": expression}}))
            while "id" not in (answer := json.loads(socket.recv())):
                pass
            assert "result" in answer and "exceptionDetails" not in answer["result"], answer

    def choose_in_menu(self, entry, selector):
        """Headless Chromium has no menu to click, so the event is raised with what the browser would put in it."""
        self.show_page()
        page, element = self.driver.current_url, self.find(selector)
        urls = {"linkUrl": element.get_attribute("href"), "srcUrl": element.get_attribute("src"), "pageUrl": page}
        click = json.dumps([{"menuItemId": entry, "frameId": 0, **urls}, self.tab_at(page)])
        # It fails unless the entry exists.
        self.as_extension("await chrome.contextMenus.update(arguments[0], {})", entry)
        self.in_worker(f"chrome.contextMenus.onClicked.dispatch(...{click})")

    def set_theme(self, theme):
        self._emulate("prefers-color-scheme", theme)

    def reduce_motion(self, wanted):
        self._emulate("prefers-reduced-motion", "reduce" if wanted else "no-preference")

    def _emulate(self, name, value):
        """In the current tab."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [{"name": name, "value": value}]})
