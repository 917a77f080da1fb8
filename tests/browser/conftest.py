import contextlib

import pytest

from tests.browser.chromium import Chromium, set_download_folder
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
def new_browser(tmp_path, home, folder, family):
    """Browsers and daemon save to the same folder, as they do for users, so a second copy would show."""
    kind = {"chromium": Chromium, "firefox": Firefox}[family]
    for program in {"chromium": ["chromium", "chromedriver"], "firefox": ["firefox-esr", GECKODRIVER]}[family]:
        need(program)
    set_download_folder(home, folder)
    with contextlib.ExitStack() as stack:
        yield lambda name="browser", **options: stack.enter_context(kind(tmp_path / name, folder, **options))


@pytest.fixture
def browser(new_browser):
    return new_browser()
