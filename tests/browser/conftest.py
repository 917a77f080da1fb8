"""Browsers and daemon save to the same folder, as they do for users, so a second copy would show."""

import contextlib

import pytest

from tests.browser.chromium import Chromium
from tests.browser.driven import set_download_folder
from tests.browser.firefox import GECKODRIVER, Firefox
from tests.origin import origin_in_thread
from tests.support import need


@pytest.fixture
def site():
    with origin_in_thread() as origin:
        yield origin


@pytest.fixture
def family():
    """`steps.IN_BOTH` and `steps.IN_FIREFOX` override it."""
    return "chromium"


@pytest.fixture
def launch(home, folder, family):
    for program in {"chromium": ["chromium", "chromedriver"], "firefox": ["firefox-esr", GECKODRIVER]}[family]:
        need(program)
    set_download_folder(home, folder)
    return {"chromium": Chromium, "firefox": Firefox}[family]


@pytest.fixture
def new_browser(launch, tmp_path, folder):
    """For a test that quits its browser, or must start it in a special way."""
    with contextlib.ExitStack() as stack:
        yield lambda name="browser", **options: stack.enter_context(launch(tmp_path / name, folder, **options))


@pytest.fixture(scope="package")
def spare_browsers():
    """By family, each with the link that is its download folder."""
    spare = {}
    yield spare
    for browser, _ in spare.values():
        browser.quit()


@pytest.fixture
def browser(spare_browsers, launch, family, tmp_path_factory, tmp_path, folder):
    """Starting one costs more than most tests, so it is wiped and used again, with the next test's daemon."""
    if family in spare_browsers:
        browser, downloads = spare_browsers.pop(family)
        downloads.unlink()
        downloads.symlink_to(folder)
        browser.connect_host(tmp_path)
    else:
        downloads = tmp_path_factory.mktemp(family) / "downloads"
        downloads.symlink_to(folder)
        browser = launch(downloads.parent, downloads)
    yield browser
    with contextlib.ExitStack() as on_failure:
        on_failure.push(browser)
        browser.wipe()
        on_failure.pop_all()
    spare_browsers[family] = browser, downloads
