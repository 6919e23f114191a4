"""A tab of headless Chromium or Firefox, behind the few calls that the tests need.

Each keeps in `faults` what the page wrote to its console, where a blocked request shows too.
"""

import base64
import shutil
from contextlib import ExitStack, contextmanager

import pytest

_CALL = "return ({})(arguments[0])"


class Chromium:
    def __init__(self, page):
        self._page, self.faults = page, []
        page.on("request", lambda r: r.is_navigation_request() or self.faults.append(r.url))
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("pageerror", self.faults.append)

    def open(self, path, fragment=""):
        self._page.goto(path.as_uri() + fragment)

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def call(self, function, argument=None):
        return self._page.evaluate(function, argument)

    def click(self, selector):
        self._page.click(selector)

    def type(self, selector, keys):
        self._page.fill(selector, "")
        self._page.type(selector, keys)

    def visit(self, url):
        self._page.goto(url)

    def press(self, selector, key):
        self._page.press(selector, key)

    def choose(self, selector, value):
        self._page.select_option(selector, value)

    def upload(self, selector, path):
        self._page.set_input_files(selector, path)

    def drag(self, start, end):
        mouse = self._page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=4)
        mouse.up()

    def download(self, selector, folder):
        with self._page.expect_download() as waiting:
            self.click(selector)
        waiting.value.save_as(folder / waiting.value.suggested_filename)

    def screenshot(self):
        return self._page.screenshot()

    def pdf(self):
        return self._page.pdf(format="A4")


class Firefox:
    def __init__(self, driver):
        self._driver, self.faults = driver, []
        driver.script.add_console_message_handler(lambda entry: self.faults.append(entry.text))
        driver.script.add_javascript_error_handler(lambda entry: self.faults.append(entry.text))

    def open(self, path, fragment=""):
        self._driver.get(path.as_uri() + fragment)

    def resize(self, width, height):
        size, tab = {"width": width, "height": height}, self._driver.current_window_handle
        self._driver.browsing_context.set_viewport(context=tab, viewport=size)

    def call(self, function, argument=None):
        return self._driver.execute_script(_CALL.format(f"\n{function}\n"), argument)

    def click(self, selector):
        self._driver.find_element("css selector", selector).click()

    def type(self, selector, keys):
        field = self._driver.find_element("css selector", selector)
        field.clear()
        field.send_keys(keys)

    def visit(self, url):
        self._driver.get(url)

    def press(self, selector, key):
        from selenium.webdriver import ActionChains, Keys

        *held, last = key.replace("Arrow", "").upper().split("+")
        self.call("(selector) => document.querySelector(selector).focus()", selector)
        keys = ActionChains(self._driver)
        for name in held:
            keys.key_down(getattr(Keys, name))
        keys.send_keys(getattr(Keys, last, last.lower()))
        for name in held:
            keys.key_up(getattr(Keys, name))
        keys.perform()

    def choose(self, selector, value):
        self.click(f'{selector} option[value="{value}"]')

    def upload(self, selector, path):
        self._driver.find_element("css selector", selector).send_keys(str(path))

    def drag(self, start, end):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        actions = ActionBuilder(self._driver)
        actions.pointer_action.move_to_location(*start).pointer_down()
        actions.pointer_action.move_to_location(*end).pointer_up()
        actions.perform()

    def download(self, selector, folder):
        self._driver.browser.set_download_behavior(allowed=True, destination_folder=str(folder))
        self.click(selector)

    def screenshot(self):
        return self._driver.get_screenshot_as_png()

    def pdf(self):
        return base64.b64decode(self._driver.print_page())


@contextmanager
def chromium():
    """Yield a function that opens a tab."""
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)

        def tab(*, dark=False, javascript=True):
            scheme = "dark" if dark else "light"
            return Chromium(browser.new_page(color_scheme=scheme, java_script_enabled=javascript))

        yield tab


@contextmanager
def firefox():
    """Yield a function that opens a tab. Firefox was asked for, so its absence is a failure."""
    from selenium import webdriver

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    geckodriver = shutil.which("geckodriver")
    assert program and geckodriver, "needs firefox and geckodriver on PATH"
    with ExitStack() as drivers:

        def tab(*, dark=False, javascript=True):
            options = webdriver.FirefoxOptions()
            options.binary_location, options.enable_bidi = program, True
            options.add_argument("-headless")
            options.set_preference(
                "layout.css.prefers-color-scheme.content-override", int(not dark)
            )
            options.set_preference("javascript.enabled", javascript)
            driver = webdriver.Firefox(options, webdriver.FirefoxService(geckodriver))
            return Firefox(drivers.enter_context(driver))

        yield tab


BROWSERS = {"chromium": chromium, "firefox": firefox}
