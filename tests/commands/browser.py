"""Opens Sextant's pages in headless Chromium."""

import json
import os
from pathlib import Path

from harness import need_tool

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
]


class Browser:
    def __init__(self, profile_folder):
        from selenium import webdriver  # noqa: PLC0415 (only page tests need it)

        options = webdriver.ChromeOptions()
        options.binary_location = need_tool("chromium")
        for flag in [*FLAGS, f"--user-data-dir={profile_folder}"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(need_tool("chromedriver")))
        self.address = None

    def open(self, path, width=1200, height=900):
        """Shows a page, and checks that it loaded quietly."""
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.address = Path(path).resolve().as_uri()
        self.driver.get(self.address)
        self.assert_quiet()
        return self

    def assert_quiet(self):
        """Nothing reached the console, and the page asked for nothing but itself."""
        assert self.driver.get_log("browser") == []
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        asked = {request["request"]["url"] for request in requests if request["documentURL"] == self.address}
        assert asked <= {self.address, "data:,"}

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return [element.get_attribute("textContent") for element in self.all(selector)]

    def button(self, label):
        return self.driver.find_element("xpath", f"//button[.='{label}']")

    def scrolls_sideways(self):
        return self.driver.execute_script("return document.documentElement.scrollWidth > innerWidth")
