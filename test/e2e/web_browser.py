"""The dashboard in headless Chromium."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import IS_ROOT, wait_until

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server""".split()


class Browser(webdriver.Chrome):
    def __init__(self, profile):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in *FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if IS_ROOT else []):
            options.add_argument(flag)
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)
        self.emulate()

    def emulate(self, width=1440, height=900, theme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        media = {"features": [{"name": "prefers-color-scheme", "value": theme}]}
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def open(self, url):
        self.get(url)
        wait_until(lambda: self.all("#graph [data-state], #graph p"), "the graph")

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector, expression="each.textContent"):
        """A value for each match, all read at one instant."""
        code = f"return [...document.querySelectorAll(arguments[0])].map(each => {expression})"
        return self.execute_script(code, selector)

    def text(self, selector):
        return "\n".join(self.all(selector))

    def wait_text(self, selector, text):
        __tracebackhide__ = True
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def marks(self, panel, mark):
        """The items of a panel that have a data attribute, and its values."""
        return dict(self.all(f"#{panel} [data-{mark}]", f"[each.dataset.name, each.dataset.{mark}]"))

    def effects(self):
        """What the open question says of each service."""
        return dict(self.all("#confirm[open] .key", "[each.textContent, each.closest('ul').dataset.effect]"))

    def item(self, panel, name):
        return self.one(f'#{panel} [data-name="{name}"]')

    def point_at(self, element):
        webdriver.ActionChains(self, duration=0).move_to_element(element).perform()

    def tap(self, element):
        place = element.rect
        left, top = self.execute_script("return [scrollX, scrollY]")
        finger = {"x": place["x"] - left + 20, "y": place["y"] - top + place["height"] / 2}
        self.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
        self.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def press(self, *keys):
        webdriver.ActionChains(self, duration=0).send_keys(*keys).perform()

    @contextmanager
    def other(self, kind):
        """Goes to a new "tab" or "window", and afterwards closes it."""
        first = self.current_window_handle
        self.switch_to.new_window(kind)
        new = self.current_window_handle
        try:
            yield
        finally:
            self.switch_to.window(new)
            self.close()
            self.switch_to.window(first)

    def focused(self):
        return self.execute_script("return document.activeElement.dataset.name ?? document.activeElement.id")

    def complaints(self):
        """The console's exceptions and breaches of the page's policy, but not its failed requests."""
        return [entry["message"] for entry in self.get_log("browser") if entry["source"] != "network"]
