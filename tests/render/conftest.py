import shutil

import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def check(cli, tmp_path):
    def call(text, *queries, name="m.xta"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        done = cli("check", name, *(part for query in queries for part in ("-q", query)), "--html", "r.html", "--json")
        return done.json["results"]

    return call
