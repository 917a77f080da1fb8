"""How quickly the extension's pages cope with 10,000 of everything. Usage: python -m tests.bench.pages [--runs N]"""

import argparse
import functools
import json
import statistics

from tests.bench.click import scratch_home
from tests.browser.chromium import Chromium
from tests.browser.driven import wait_for
from tests.browser.firefox import Firefox
from tests.browser.steps import Throttle, bridges, serve_page, towline
from tests.origin import origin_in_thread
from towline.units import MIB

COUNT = 10_000
# The tests slow Firefox's drawing down.
BROWSERS = {"chromium": Chromium, "firefox": functools.partial(Firefox, preferences={"layout.frame_rate": -1})}

# A module like the page's own script, so that it runs first without blocking the parser.
# It notes the frame after the first row, from the start of navigation.
_STOPWATCH = """
new MutationObserver((_, observer) => {
  if (!document.querySelector("#rows .row, .long-list .line")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (document.body.dataset.painted = performance.now() / 1000)));
}).observe(document, { childList: true, subtree: true });
"""
_SCROLL = """
const list = document.querySelector(".long-list"), gaps = [];
let last = await new Promise(requestAnimationFrame);
while (gaps.length < 120) {
  list.scrollTop += 120;
  const now = await new Promise(requestAnimationFrame);
  gaps.push((now - last) / 1000);
  last = now;
}
return gaps;
"""


def measure(runs=3, families=tuple(BROWSERS)):
    """Seconds, by name. Paint times are medians of `runs`; a frame time is the 95th percentile while scrolling."""
    return {f"{name}_{family}": seconds for family in families for name, seconds in _measure(family, runs).items()}


def _measure(family, runs):
    with (
        scratch_home() as (root, home, folder),
        origin_in_thread() as site,
        BROWSERS[family](root / family, folder, adjust=_add_stopwatch) as browser,
    ):

        def paint(page, query="", before=lambda: None):
            samples = []
            for _ in range(runs):
                before()
                samples.append(_open(browser, page, query))
                browser.close_tab()
            return statistics.median(samples)

        def frame(page, query=""):
            _open(browser, page, query)
            gaps = browser.run(_SCROLL)
            browser.close_tab()
            return statistics.quantiles(gaps, n=20)[-1]

        def fall_asleep():
            wait_for(lambda: not bridges(home))
            browser.stop_worker()

        urls = [site.url(f"file-{number}.zip") for number in range(COUNT)]
        page = serve_page(site, "".join(f'<p><a href="{url}">A file</a>' for url in urls))
        browser.visit(page)
        tab = f"?tab={browser.tab_at(page)['id']}"
        figures = {"picker_paint": paint("picker", tab), "picker_frame": frame("picker", tab)}

        towline("add", "--paused", "-q", "-i", "-", input="\n".join(urls), check=True)
        _open(browser, "manager")
        browser.close_tab()
        figures["popup_paint_asleep"] = paint("popup", before=fall_asleep)
        towline("add", *(site.serve(f"{name}.bin", 512 * MIB, Throttle()).url for name in "abc"), check=True)
        figures["manager_frame_downloading"] = frame("manager")
        figures["popup_paint_downloading"] = paint("popup")
        return figures


def _add_stopwatch(profile):
    (profile.extension / "stopwatch.js").write_text(_STOPWATCH)
    for page in profile.extension.glob("*/*.html"):
        page.write_text(
            page.read_text().replace("<script", '<script type="module" src="/stopwatch.js"></script><script', 1)
        )


def _open(browser, page, query=""):
    browser.open_page(page, query)
    return float(wait_for(lambda: browser.run("return document.body.dataset.painted"), interval=0.3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="for each median")
    parser.add_argument("--browser", choices=BROWSERS, action="append", help="only this one")
    arguments = parser.parse_args()
    figures = measure(arguments.runs, arguments.browser or BROWSERS)
    print(json.dumps({name: round(seconds, 3) for name, seconds in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
