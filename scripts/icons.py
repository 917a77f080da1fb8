"""Renders the extension's PNG icons from logo.svg, with Chromium. Usage: python scripts/icons.py"""

import base64
import shutil
from pathlib import Path

from selenium import webdriver

ICONS = Path(__file__).resolve().parent.parent / "extension" / "icons"
_RENDER = """
const [svg, size] = arguments, image = new Image(), canvas = document.createElement("canvas");
image.src = "data:image/svg+xml," + encodeURIComponent(svg);
await image.decode();
canvas.width = canvas.height = size;
canvas.getContext("2d").drawImage(image, 0, 0, size, size);
return canvas.toDataURL().split(",")[1];
"""


def main() -> None:
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        for size in (16, 32, 48, 128):
            png = driver.execute_script(_RENDER, (ICONS / "logo.svg").read_text(), size)
            (ICONS / f"{size}.png").write_bytes(base64.b64decode(png))


if __name__ == "__main__":
    main()
