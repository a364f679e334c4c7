"""The manual's examples are tests: `pycon` blocks as doctests, and `console` blocks in a shell."""

import doctest
import re
import runpy
from contextlib import closing

import pytest

from cronfp import load_dags, timeline
from tests.support.manual import (
    PAGES,
    ROOT,
    Reader,
    blocks,
    file_named_in,
    save_files,
    says_the_same,
)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")])
def test_a_pages_python_prints_what_it_says(page, tmp_path, monkeypatch):
    save_files(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    text = "\n".join(text for _, text in blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(text, {"__name__": "page"}, page, page, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_a_pages_commands_print_what_it_says(page, tmp_path):
    with closing(Reader(tmp_path)) as reader:
        reader.follow(page)


@pytest.mark.parametrize(
    ("printed", "is_the_same"),
    [("a\nok after 0.3s\n", True), ("a\nfailed after 0.3s\n", False), ("", False)],
)
def test_only_what_must_change_may_differ(printed, is_the_same):
    assert says_the_same("...\nok after 1.0s\n", printed) == is_the_same


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")])
def test_a_pages_dag_files_run_here(page, tmp_path):
    for _, text in blocks(page, "ics"):
        (tmp_path / file_named_in(text)).write_text(text)
    for number, (_, text) in enumerate(blocks(page, "yaml")):
        (tmp_path / f"{number}.yaml").write_text(text)
    dags = load_dags(tmp_path)
    assert len(dags) == len(blocks(page, "yaml"))
    assert [dag.invalid or dag.unsupported for dag in dags] == [None] * len(dags)


def anchors_of(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_leads_to_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page for page in PAGES if f"docs/{page}" not in readme] == ["README.md"]


def test_the_readmes_job_is_scheduled_as_it_says(tmp_path, monkeypatch):
    save_files("README.md", tmp_path)
    monkeypatch.chdir(tmp_path)
    jobs = runpy.run_path("reports.py")["jobs"]
    fires = [f"{time:%a %H:%M}" for _, time in timeline(jobs, "2027-01-01", "2027-01-05")]
    assert fires == ["Fri 09:30", "Mon 09:30"]
