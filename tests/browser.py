"""Headless Chromium on a page that mprof wrote, driven by real clicks and keys."""
import os
from pathlib import Path
from typing import Any

import pytest

from harness import need


def start_chromium() -> Any:
    chromium, chromedriver = need("chromium"), need("chromedriver")
    if not os.environ.get("MPROF_TESTS_NEED_TOOLS"):
        pytest.importorskip("selenium")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1400,1000"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root with its sandbox
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(chromedriver), options=options)


class Page:
    """Every action returns once the page shows the place that its address names."""

    def __init__(self, driver: Any, path: Path, fragment: str = "") -> None:
        self.driver = driver
        driver.get("about:blank")
        driver.get(path.resolve().as_uri() + fragment)
        self.settle()

    def settle(self) -> None:
        self.driver.execute_async_script("""
            const done = arguments[0];
            const poll = () => document.body.dataset.shown === location.hash ? done() : setTimeout(poll, 5);
            poll();""")
        assert self.driver.get_log("browser") == [], "errors and refused loads are logged"

    def find(self, selector: str, text: str | None = None) -> Any:
        found = self.driver.find_elements("css selector", selector)
        return found[0 if text is None else self.texts(selector).index(text)]

    def texts(self, selector: str) -> list[str]:
        return list(self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)", selector))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def rows(self, selector: str) -> list[list[str]]:
        return list(self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.cells].map(cell => cell.textContent))", selector + " tbody tr"))

    def colour(self, selector: str, text: str | None = None) -> list[int]:
        """The red, green and blue of an element's background."""
        value = self.find(selector, text).value_of_css_property("background-color")
        return [int(part) for part in value[value.index("(") + 1:].split(",")[:3]]

    def click(self, selector: str, text: str | None = None) -> None:
        self.find(selector, text).click()
        self.settle()

    def press(self, *keys: str) -> None:
        """Each is a character, or a name such as ENTER."""
        from selenium.webdriver import ActionChains, Keys

        for key in keys:
            ActionChains(self.driver, duration=0).send_keys(getattr(Keys, key) if len(key) > 1 else key).perform()
            self.settle()

    def travel(self, steps: int) -> None:
        """Back, if negative, or Forward."""
        for _ in range(abs(steps)):
            (self.driver.back if steps < 0 else self.driver.forward)()
        self.settle()
