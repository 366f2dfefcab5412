"""Drives headless Chromium through ChromeDriver's WebDriver protocol."""
from __future__ import annotations

import base64
import http.client
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars"]


class Browser:
    def __init__(self, profile: Path):
        self.driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True)
        assert self.driver.stdout
        started = next(line for line in self.driver.stdout if "started successfully" in line)
        self.port = int(started.split()[-1].rstrip("."))
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.session = "/session"
        self.session += "/" + self.call("", capabilities={"alwaysMatch": {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"}}})["sessionId"]

    def call(self, path: str, method: str = "POST", **arguments: Any) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, self.session + path, json.dumps(arguments) if method == "POST" else None)
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value
        return value

    def devtools(self, command: str, **parameters: Any) -> Any:
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, page: Path, scheme: str = "light", width: int = 1200, height: int = 900) -> None:
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                      mobile=False)
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("/url", url=page.as_uri())

    def evaluate(self, expression: str) -> Any:
        return self.call("/execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.innerText)"))

    def act(self, selector: str, action: str, **arguments: Any) -> None:
        """`action` is "click", or "value" with the `text` to type."""
        element, = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/{action}", **arguments)

    def complaints(self) -> list[str]:
        """What the console has shown since the last call: script errors, and loads that were refused."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("/screenshot", "GET"))

    def __enter__(self) -> Browser:
        return self

    def __exit__(self, *_: object) -> None:
        self.call("", "DELETE")
        self.driver.terminate()
        self.driver.communicate()
