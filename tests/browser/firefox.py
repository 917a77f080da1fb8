"""Real Firefox under Selenium, with the real extension, bridge and daemon."""

import json
import os
import shutil
from types import SimpleNamespace

from selenium import webdriver
from selenium.webdriver import ActionChains

from tests.browser.driven import Driven, add_blank_page, wait_for
from tests.support import ROOT, free_port
from towline_host.browsers.extension import extension_id, lay_out
from towline_host.browsers.launcher import write_launcher
from towline_host.browsers.registration import register_in

GECKODRIVER = shutil.which("geckodriver") or str(ROOT / ".tools/geckodriver/bin/geckodriver")
_UUID = "5f0d7c1e-2b7a-4c55-9d0e-7a3f6b1c8e42"
_MANUAL_PROXY, _CHOSEN_FOLDER = 1, 2
_ALLOW_IN_PRIVATE_WINDOWS = """
const { ExtensionPermissions } = ChromeUtils.importESModule("resource://gre/modules/ExtensionPermissions.sys.mjs");
await ExtensionPermissions.add(arguments[0], { permissions: ["internal:privateBrowsingAllowed"], origins: [] });
"""


class Firefox(Driven):
    """As `Chromium`. The add-on is a temporary one, which ends with the browser, unless it is `installed`."""

    family = "firefox"
    base = f"moz-extension://{_UUID}"

    def __init__(self, folder, downloads, *, installed=False, preferences=None, adjust=None):
        self.profile = SimpleNamespace(
            data_folder=folder / ".mozilla", extension=lay_out(folder, "firefox"), launcher=write_launcher(folder)
        )
        register_in(self.profile.data_folder, self.profile.launcher, "firefox")
        add_blank_page(self.profile.extension)
        if adjust:
            adjust(self.profile)
        os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
        options, closed = webdriver.FirefoxOptions(), free_port()
        options.binary_location = shutil.which("firefox-esr")
        profile = folder / "profile"
        is_first_run = not profile.exists()
        profile.mkdir(exist_ok=True)
        for argument in ("-headless", "-profile", str(profile)):
            options.add_argument(argument)
        options.preferences.update(
            {
                # Whatever Firefox wants of the internet goes to a closed port. Loopback is exempt.
                "network.proxy.type": _MANUAL_PROXY,
                **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
                **{f"network.proxy.{scheme}_port": closed for scheme in ("http", "ssl")},
                "network.proxy.failover_direct": False,
                "network.proxy.allow_bypass": False,
                "network.dns.disabled": True,
                "browser.download.folderList": _CHOSEN_FOLDER,
                "browser.download.dir": str(downloads),
                "browser.download.alwaysOpenPanel": False,
                "privacy.userContext.enabled": True,
                "layout.frame_rate": 20,  # Drawing in software is much of a test's cost.
                "alerts.useSystemBackend": False,
                "dom.ipc.processPrelaunch.enabled": False,
                "xpinstall.signatures.required": False,
                "extensions.webextensions.uuids": json.dumps({extension_id("firefox"): _UUID}),
                **(preferences or {}),
            }
        )
        environment = os.environ | {"HOME": str(folder), "MOZ_HEADLESS_WIDTH": "1280", "MOZ_HEADLESS_HEIGHT": "900"}
        service = webdriver.FirefoxService(GECKODRIVER, env=environment, service_args=["--allow-system-access"])
        self._begin(webdriver.Firefox(options, service))
        try:
            if is_first_run:
                self.as_browser(_ALLOW_IN_PRIVATE_WINDOWS, extension_id("firefox"))
                self.driver.install_addon(str(self.profile.extension), temporary=not installed)
                self.dismiss_welcome()
        except BaseException:
            self.quit()
            raise

    def click(self, selector="#go"):
        """An element's own `click` would wait 5 s for the navigation that the extension cancels."""
        self.show_page()
        ActionChains(self.driver, duration=0).click(self.find(selector)).perform()

    def in_container(self):
        return self._in_new_tab("chrome.tabs.create({ cookieStoreId: 'firefox-container-1', url: 'about:blank' })")

    def as_browser(self, script, *arguments):
        with self.driver.context(self.driver.CONTEXT_CHROME):
            return self.run(script, *arguments)

    def stop_worker(self):
        script = "await WebExtensionPolicy.getByID(arguments[0]).extension.terminateBackground(arguments[1])"
        self.as_browser(script, extension_id("firefox"), {"disableResetIdleForTest": True})

    def worker_is_awake(self):
        script = "return WebExtensionPolicy.getByID(arguments[0]).extension.backgroundState"
        return self.as_browser(script, extension_id("firefox")) != "stopped"

    def clear_cookies(self):
        self.as_browser("Services.cookies.removeAll()")

    def reduce_motion(self, wanted):
        self.as_browser("Services.prefs.setIntPref('ui.prefersReducedMotion', arguments[0])", int(wanted))

    def choose_in_menu(self, entry, selector):
        self.show_page()
        ActionChains(self.driver, duration=0).context_click(self.find(selector)).perform()
        script = """
            const menu = document.getElementById("contentAreaContextMenu");
            const item = menu.state === "open" && menu.querySelector(`[id$="menuitem-_${arguments[0]}"]`);
            if (item) { item.doCommand(); menu.hidePopup(); }
            return Boolean(item);
        """
        wait_for(lambda: self.as_browser(script, entry))

    def set_theme(self, theme):
        script = "Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override', arguments[0])"
        self.as_browser(script, ["dark", "light"].index(theme))
