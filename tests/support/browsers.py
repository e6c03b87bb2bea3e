"""Headless Chromium and Firefox, driven through Selenium. A test is skipped where its browser or driver is missing."""

import json
import os
import shutil
from contextlib import contextmanager, suppress

import pytest
from small_corpus import wait_for

NAMES = ("chromium", "firefox")
ENTER, SHIFT, ESCAPE, LEFT, RIGHT = "\ue007", "\ue008", "\ue00c", "\ue012", "\ue014"  # WebDriver's codes
QUIET_FLAGS = "gpu quic background-networking component-update sync dev-shm-usage"
# What geckodriver's own settings leave switched on.
QUIET_PREFERENCES = {"network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


@contextmanager
def opened(name):
    webdriver = pytest.importorskip("selenium.webdriver")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "chromium-browser")
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        for flag in ["--headless", "--no-first-run", *as_root, *(f"--disable-{one}" for one in QUIET_FLAGS.split())]:
            options.add_argument(flag)
        start, service = webdriver.Chrome, webdriver.ChromeService(_program("chromedriver"))
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox-esr", "firefox")
        options.add_argument("-headless")
        options.preferences.update(QUIET_PREFERENCES)
        start, service = webdriver.Firefox, webdriver.FirefoxService(_program("geckodriver"))
    options.enable_bidi = True
    with start(options=options, service=service) as driver:
        yield Browser(driver)


class Browser:
    def __init__(self, driver):
        self.driver, self.errors = driver, []
        driver.script.add_javascript_error_handler(lambda entry: self.errors.append(entry.text))
        driver.script.add_console_message_handler(lambda entry: self.errors.append(entry.text))

    @contextmanager
    def tab(self, address):
        """A new tab, whose pages must raise no error and ask no other host for anything."""
        earlier = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        self.resize(1280, 1000)
        self.errors.clear()
        try:
            self.open(address)
            yield
            assert self.errors == self.foreign_requests() == []
        finally:
            self.driver.close()
            self.driver.switch_to.window(earlier)

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)

    def open(self, address):
        self.driver.get(address)

    def value(self, expression):
        """Through BiDi, since Firefox hides a page's `let` and `const` from the older protocol's scripts."""
        target = {"context": self.driver.current_window_handle}
        result = self.driver.script.evaluate(f"JSON.stringify(({expression}) ?? null)", target, await_promise=False)
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def wait(self, expression):
        """Its first true value. It may fail until then, as a page loads."""
        from selenium.common import WebDriverException

        def attempt():
            with suppress(WebDriverException, AssertionError):
                return self.value(expression)

        return wait_for(attempt, 30)

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements("css selector", selector), 30)[0]

    def texts(self, selector):
        elements = self.driver.find_elements("css selector", selector)
        return [element.text for element in elements if element.is_displayed()]

    def follow(self, text):
        wait_for(lambda: self.driver.find_elements("partial link text", text), 30)[0].click()

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=30)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def press_with_shift(self, *keys):
        self.actions().key_down(SHIFT).send_keys(*keys).key_up(SHIFT).perform()

    def drag(self, x, y, by_x):
        actions = self.actions()
        pointer = actions.w3c_actions.pointer_action.move_to_location(round(x), round(y)).pointer_down()
        for share in (0.5, 1) if by_x else ():
            pointer.move_to_location(round(x) + round(share * by_x), round(y))
        pointer.pointer_up()
        actions.perform()

    def foreign_requests(self):
        names = self.value("performance.getEntriesByType('resource').map((entry) => entry.name)")
        return [name for name in names if not name.startswith((self.value("location.origin"), "file:", "data:"))]
