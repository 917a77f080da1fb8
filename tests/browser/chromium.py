"""Real Chromium under Selenium, with the real extension, bridge and daemon. The benchmark uses this too."""

import json
import os
import shutil
import time

from selenium import webdriver
from selenium.webdriver.common.by import By

from towline_host.browsers.chromium import Profile
from towline_host.browsers.extension import extension_id

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
]
POPUP = f"chrome-extension://{extension_id()}/popup/popup.html"
_OPEN_GIVEN_PAGES = 4
_WINDOW = "--window-size=800,900"


def wait_for(condition, timeout=40, interval=0.05):
    """Return the condition's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(interval)
    return result


def set_download_folder(home, folder):
    home.mkdir(parents=True, exist_ok=True)
    (home / "settings.toml").write_text(f"download_folder = {json.dumps(str(folder))}\n")


class Chromium:
    """The profile lives in `folder`, and can be opened again. The daemon is the one of $TOWLINE_HOME.

    `downloads` is the browser's own download folder. `adjust` gets the Profile before the browser starts.
    """

    def __init__(self, folder, downloads, *, extension=True, arguments=(), adjust=None):
        self.profile = Profile.create(folder)
        if adjust:
            adjust(self.profile)
        os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for argument in [*self.profile.arguments(with_extension=extension), *QUIET, _WINDOW, *arguments]:
            options.add_argument(argument)
        options.add_argument("--headless")
        # Setting the folder through DevTools instead would silence onDeterminingFilename.
        preferences = {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.automatic_downloads": 1,
            # chromedriver may wait for ever for the new-tab page, which wants the internet.
            "session.restore_on_startup": _OPEN_GIVEN_PAGES,
            "session.startup_urls": ["about:blank"],
        }
        options.add_experimental_option("prefs", preferences)
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
        self._page_tab, self._popup_tab, self._running = self.driver.current_window_handle, None, True
        if extension:
            try:
                wait_for(self._worker_is_listening)
            except BaseException:
                self.quit()
                raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.quit()

    def quit(self):
        if self._running:
            self._running = False
            self.driver.quit()

    def stop_worker(self):
        """As the browser does to an idle one."""
        self.driver.execute_cdp_cmd("ServiceWorker.enable", {})
        self.driver.execute_cdp_cmd("ServiceWorker.stopAllWorkers", {})

    def _worker_is_listening(self):
        targets = self.driver.execute_cdp_cmd("Target.getTargets", {})["targetInfos"]
        return self.profile.extension_has_started and any(extension_id() in target["url"] for target in targets)

    def visit(self, url):
        self.driver.switch_to.window(self._page_tab)
        self.driver.get(url)

    def click(self, selector="#go"):
        self.driver.switch_to.window(self._page_tab)
        self.driver.find_element(By.CSS_SELECTOR, selector).click()

    def show_popup(self):
        """As a tab: Selenium cannot reach the anchored one."""
        if self._popup_tab:
            self.driver.switch_to.window(self._popup_tab)
        else:
            self.driver.switch_to.new_window("tab")
            self._popup_tab = self.driver.current_window_handle
            self.driver.get(POPUP)

    def close_popup(self):
        self.show_popup()
        self.driver.close()
        self._popup_tab = None
        self.driver.switch_to.window(self._page_tab)

    def as_extension(self, script, *arguments):
        """Run a script with the extension's rights, in a page that does not count as a popup."""
        before = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        try:
            self.driver.get(f"chrome-extension://{extension_id()}/welcome/welcome.html")
            return self.driver.execute_script(script, *arguments)
        finally:
            self.driver.close()
            self.driver.switch_to.window(before)
