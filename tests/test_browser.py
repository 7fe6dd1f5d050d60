import shutil

import pytest
from playwright.sync_api import sync_playwright

from neurophone.config.commands import report_config
from neurophone.workflows.report import report
from tests.runs import train_tiny

NAME = "<script>alert(1)<!--"


def test_reports_in_a_phones_browser(tmp_path, tones):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    runs = [
        train_tiny("wavegan", tmp_path / NAME, tones, "callbacks.encoding=null"),
        train_tiny("wavegan", tmp_path / "other", tones, "callbacks=null", "seed=1"),
    ]
    compared = report(report_config([*(str(run.path) for run in runs), f"output={tmp_path / 'report'}"]))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 360, "height": 740})
        trouble, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: trouble.append(happened))
        page.on("request", lambda request: requests.append(request.url))
        for folder in (runs[0], compared):
            page.goto(folder.report.as_uri())
            assert NAME in page.inner_text("body")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert page.evaluate("document.images.length && [...document.images].every(image => image.naturalWidth)")
            page.wait_for_function("[...document.querySelectorAll('audio')].every(sound => sound.duration > 0)")
        assert (trouble, len([url for url in requests if not url.startswith("data:")])) == ([], 2)
