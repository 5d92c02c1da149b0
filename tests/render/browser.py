"""Headless Chromium and Firefox, kept from the network."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)
DESKTOP, PHONE = 1280, 390


def _give_up(reason):
    (pytest.fail if os.environ.get("SAMERUN_LAB_REQUIRED") == "1" else pytest.skip)(reason)


@contextmanager
def firefox():
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = os.environ.get("SAMERUN_GECKODRIVER") or shutil.which("geckodriver")
    if not (binary and driver):
        _give_up("needs Firefox, and geckodriver on the PATH or in SAMERUN_GECKODRIVER")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    # Every name resolves to this machine.
    options.set_preference("network.dns.native-is-localhost", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@contextmanager
def chromium(profile):
    binary = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (binary and driver):
        _give_up("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if is_root else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # Given the driver's path, selenium downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def visit(browser, path, *, width=DESKTOP, scheme="light", scripts=True):
    metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.get(path.as_uri())


def every(within, selector):
    return within.find_elements(By.CSS_SELECTOR, selector)


def until(browser, condition):
    WebDriverWait(browser, 10, poll_frequency=0.05).until(lambda _: condition())


def is_in_sight(browser, element):
    """Whether nothing covers it, and no scrolling is needed to see it."""
    return browser.execute_script(
        """const box = arguments[0].getBoundingClientRect();
        return [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]]
          .every(([x, y]) => arguments[0].contains(document.elementFromPoint(x, y)))""",
        element,
    )
