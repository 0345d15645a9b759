"""The manual's examples run, its links lead somewhere, and its API reference is current."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, monkeypatch, tmp_path):
    for entry in ROOT.iterdir():  # The examples read the checkout's files, and write elsewhere.
        (tmp_path / entry.name).symlink_to(entry)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.fixture(scope="module")
def api():
    return runpy.run_path(ROOT / "docs" / "write_api.py")


def test_public_docstrings_have_their_sections(api):
    assert api["faults"]() == []


def test_the_api_reference_is_current(api):
    assert api["PAGE"].read_text(encoding="utf-8") == api["page"](), "run `make api`"
