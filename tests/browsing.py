"""Drive a report in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

QUIET = (
    "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
)


def _driver(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def chromium(downloads):
    options = webdriver.ChromeOptions()
    for flag in ["headless", *QUIET.split(), *["no-sandbox"] * (os.getuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_experimental_option(
        "prefs",
        {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.automatic_downloads": 1,
        },
    )
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(options, webdriver.ChromeService(_driver("chromedriver")))
    browser.set_network_conditions(offline=True, latency=0, throughput=0)
    return browser


def firefox(downloads):
    options, service = webdriver.FirefoxOptions(), webdriver.FirefoxService(_driver("geckodriver"))
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    return webdriver.Firefox(options, service)


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    return [element.text for element in find(browser, selector)]


def click(browser, selector, index=0):
    element = find(browser, selector)[index]
    # At the top of the window it would lie under the controls.
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    element.click()


def downloaded(browser, button, name):
    (path := browser.downloads / name).unlink(missing_ok=True)
    click(browser, button)
    WebDriverWait(browser, 30, 0.1).until(lambda _: path.exists() and path.stat().st_size)
    return path


def assert_whole(browser):
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
    if browser.name != "firefox":
        assert browser.get_log("browser") == []
