import pytest

from orchestrator.render.summary import render_summary
from tests.render.browser import chromium, visit


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def show(page, **options):
        path = tmp_path / "summary.html"
        path.write_text(page if isinstance(page, str) else render_summary(page, "html"), encoding="utf-8")
        visit(browser, path, **options)

    return show
