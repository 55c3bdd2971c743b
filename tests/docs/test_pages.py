import re

import pytest
from support.program import ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These show the flags of other programs too.
MIXED = {"building", "clusters", "contributing", "gpu", "install", "kernels", "reports", "speed"}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link within the tree."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "code", prose(page))):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_every_page_is_reached_from_the_readme():
    reached = [PAGES[0]]
    for page in reached:
        reached += {file for file, _ in links(page) if file in PAGES} - set(reached)
    assert sorted(reached) == sorted(PAGES)


def test_the_option_reference_is_current():
    assert (ROOT / "docs/options.md").read_text() == run("options").stdout, "run `make docs`"


def test_the_reference_has_what_the_help_has():
    reference = (ROOT / "docs/options.md").read_text()
    sections = re.findall(r"^##+ train(?: detect)?\n(.*?)^#", reference, re.M | re.S)
    flag = r"--(?:\[no-\])?([\w-]+)"
    listed = re.findall(rf"(?:^\| |[:,] )`{flag}", "".join(sections), re.M)
    shown = re.findall(rf"^  {flag}", run("train", "detect", "--help-all").stdout, re.M)
    assert len(shown) > 50 and set(listed) == set(shown)


def test_the_flags_that_pages_name_exist():
    reference = (ROOT / "docs/options.md").read_text()
    known = {"help", "version", *re.findall(r"`--(?:\[no-\])?([a-z][\w-]*)", reference)}
    unknown = {
        (page.name, name)
        for page in PAGES
        if page.stem not in MIXED
        for name in re.findall(r"(?<![\w-])--([a-z][a-z\d-]*[a-z\d])\b(?!-)", page.read_text())
        if not {name, name.removeprefix("no-")} & known
    }
    assert unknown == set()
