import contextlib

import pytest

from tests.browser.chromium import Chromium, set_download_folder
from tests.origin import origin_in_thread
from tests.support import need


@pytest.fixture
def site():
    with origin_in_thread() as origin:
        yield origin


@pytest.fixture
def new_browser(tmp_path, home, folder):
    """Browsers and daemon save to the same folder, as they do for users, so a second copy would show."""
    need("chromium")
    need("chromedriver")
    set_download_folder(home, folder)
    with contextlib.ExitStack() as stack:
        yield lambda name="browser", **options: stack.enter_context(Chromium(tmp_path / name, folder, **options))


@pytest.fixture
def browser(new_browser):
    return new_browser()
