"""What a test can do with either browser."""

import contextlib
import json
import time

from selenium.common import StaleElementReferenceException
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from towline_host.browsers.launcher import write_launcher
from towline_host.browsers.registration import register_in

# A page with the extension's rights and no script. Only the tests' copy of the extension has it.
BLANK = "blank.html"
# Not through the driver, which may wait in vain for a tab that is just navigating.
_CLOSE_OTHER_TABS = """
const own = await chrome.tabs.getCurrent(), others = (await chrome.tabs.query({})).filter(({ id }) => id !== own.id);
await Promise.allSettled(others.map(({ id }) => chrome.tabs.remove(id)));
"""
_WIPE = """
for (const { id } of await chrome.downloads.search({ state: "in_progress" })) await chrome.downloads.cancel(id);
for (const id in await chrome.notifications.getAll()) await chrome.notifications.clear(id);
await Promise.all([
  chrome.downloads.erase({}),
  chrome.alarms.clearAll(),
  chrome.action.setBadgeText({ text: "" }),
  chrome.storage.session.clear(),
  chrome.storage.local.clear().then(() => chrome.storage.local.set({ welcomed: true })),
]);
"""


def wait_for(condition, timeout=40, interval=None):
    """Return the condition's first true result. Looking costs the browser time, so a long wait looks less often."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < timeout, "the condition never came true"
        time.sleep(interval or min(0.02 + waited / 5, 0.25))
    return result


def set_download_folder(home, folder):
    home.mkdir(parents=True, exist_ok=True)
    (home / "settings.toml").write_text(f"download_folder = {json.dumps(str(folder))}\n")


def add_blank_page(extension):
    (extension / BLANK).write_text("<!doctype html><title>Blank</title>")


class Driven:
    family: str
    base: str
    """The extension's address."""

    def _begin(self, driver):
        self.driver, self._running = driver, True
        self._page_tab, self._popup_tab, self._blank_tab = driver.current_window_handle, None, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.quit()

    def quit(self):
        if self._running:
            self._running = False
            self.driver.quit()

    def connect_host(self, folder):
        """To the daemon of $TOWLINE_HOME. Returns the launcher, which is put in `folder`."""
        launcher = write_launcher(folder)
        register_in(self.profile.data_folder, launcher, self.family)
        return launcher

    def disconnect_host(self):
        for path in self.profile.data_folder.glob("*/towline.bridge.json"):
            path.unlink()

    def wipe(self):
        """Leave nothing of a test: no host, tab, cookie, download, rule or running background."""
        self.disconnect_host()
        self._popup_tab = self._blank_tab = None
        self.visit(f"{self.base}/{BLANK}")
        self.run(_CLOSE_OTHER_TABS)
        wait_for(lambda: len(self.driver.window_handles) == 1)
        self.stop_worker()
        self.clear_cookies()
        self.run(_WIPE)
        self.visit("about:blank")

    def dismiss_welcome(self):
        """Left open, it would keep the daemon awake."""
        self.switch_to_page("welcome")
        self.close_tab()

    def switch_to_page(self, name):
        """To the tab or window in which the extension has opened that page."""

        def is_it(handle):
            self.driver.switch_to.window(handle)
            return f"/{name}.html" in self.driver.current_url

        ours = (self._page_tab, self._popup_tab, self._blank_tab)
        wait_for(lambda: any(is_it(handle) for handle in self.driver.window_handles if handle not in ours))

    def open_page(self, name, query=""):
        self.driver.switch_to.new_window("tab")
        self.driver.get(f"{self.base}/{name}/{name}.html{query}")

    def close_tab(self):
        self.driver.close()
        self.driver.switch_to.window(self._page_tab)

    @contextlib.contextmanager
    def _in_new_tab(self, script):
        """The tab that the extension opens with this script stands in for the page's."""
        self.as_extension("")
        usual, before = self._page_tab, set(self.driver.window_handles)
        self.as_extension(script)
        [self._page_tab] = wait_for(lambda: set(self.driver.window_handles) - before)
        try:
            yield
        finally:
            self._page_tab = usual

    def in_private_window(self):
        return self._in_new_tab("await chrome.windows.create({ incognito: true, url: 'about:blank' })")

    def show_page(self):
        self.driver.switch_to.window(self._page_tab)

    def visit(self, url):
        self.show_page()
        self.driver.get(url)

    def click(self, selector="#go"):
        self.show_page()
        self.find(selector).click()

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]

    def fill(self, selector, *keys):
        """In place of what the field holds."""
        field = self.find(selector)
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(*keys)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def press(self, selector):
        """In the current tab, once it is there and enabled."""

        def attempt():
            try:
                element = self.find(selector)
                return element.is_displayed() and element.is_enabled() and element.click() is None
            except StaleElementReferenceException:
                return False

        wait_for(attempt)

    def show_popup(self):
        """As a tab: Selenium cannot reach the anchored one."""
        if self._popup_tab:
            self.driver.switch_to.window(self._popup_tab)
        else:
            self.open_page("popup")
            self._popup_tab = self.driver.current_window_handle

    def show_popup_over_page(self):
        """It loads while the page's tab is the active one, as the anchored popup does."""
        self.show_page()
        page = self.tab_at(self.driver.current_url)["id"]
        self.show_popup()
        self.run("await chrome.tabs.update(arguments[0], { active: true })", page)
        self.driver.refresh()
        self.find("#site:not([hidden])")
        self.run("await chrome.tabs.update((await chrome.tabs.getCurrent()).id, { active: true })")

    def close_popup(self):
        self.show_popup()
        self.close_tab()
        self._popup_tab = None

    def run(self, script, *arguments):
        """In the current tab. The script may await."""
        return self.driver.execute_script(f"return (async function () {{ {script} }})(...arguments)", *arguments)

    def as_extension(self, script, *arguments):
        """Run a script with the extension's rights, in a page that does not count as a popup."""
        before = self.driver.current_window_handle
        if self._blank_tab:
            self.driver.switch_to.window(self._blank_tab)
        else:
            self.driver.switch_to.new_window("tab")
            self._blank_tab = self.driver.current_window_handle
            self.driver.get(f"{self.base}/{BLANK}")
        try:
            return self.run(script, *arguments)
        finally:
            self.driver.switch_to.window(before)

    def tab_at(self, url):
        return self.as_extension("return (await chrome.tabs.query({})).find((tab) => tab.url === arguments[0])", url)
