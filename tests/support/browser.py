"""Chromium, for using a page as a person does."""

import contextlib
import io
import shutil

import numpy as np
import pytest
from PIL import Image

# Without a graphics card every pixel costs time.
WINDOW = {"width": 900, "height": 600}
_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--no-proxy-server"]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    def __init__(self, browser, url, window=WINDOW, sharpness=0.4):
        self.page = browser.new_page(viewport=window)
        self.page.set_default_timeout(120_000)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("websocket", lambda socket: self.requests.append(socket.url))
        self.page.goto(f"{url}?fixedDpr={sharpness}")
        # viser's note about software rendering would cover the scene.
        self.page.add_style_tag(content=".mantine-Notifications-root {display: none}")

    def shows(self, text):
        return self.page.get_by_text(text).count() > 0

    def find(self, is_wanted, rightmost=False):
        """Return the middle of the scene's pixels for which `is_wanted(r, g, b)` holds."""
        image = np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"), float)
        width = int(self.page.locator("canvas").first.bounding_box()["width"])
        rows, columns = np.nonzero(is_wanted(*image[:, :width].transpose(2, 0, 1)))
        if rightmost and len(rows):
            rows, columns = (each[columns > columns.max() - 22] for each in (rows, columns))
        return (np.median(columns), np.median(rows)) if len(rows) > 30 else None

    def drag(self, start, by, release=True):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        for share in (0.1, 0.2, 0.5, 1.0):
            mouse.move(start[0] + share * by[0], start[1] + share * by[1])
            self.page.wait_for_timeout(60)
        if release:
            mouse.up()
