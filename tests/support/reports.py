"""Reads a run's report as its users' tools do: a browser, an XML parser and TensorBoard."""

import base64
import csv
import html
import io
import json
import os
import re
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("neither chromium nor google-chrome is on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, path, width=1280):
    """The page, which must raise no error, and ask for nothing but itself."""
    page = browser.new_page(viewport={"width": width, "height": 700}, offline=True)
    faults = []

    def note_request(request):
        if not request.url.startswith(("data:", path.as_uri())):
            faults.append(request.url)

    page.on("request", note_request)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: faults.append(message.text))
    try:
        page.goto(path.as_uri())
        yield page
    finally:
        page.close()
    assert faults == []


def wrapped_figures(page):
    """The numbers of a page that the browser has put on more than one line."""
    return page.evaluate(r"""() => {
        const wrapped = [];
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) {
            const node = texts.currentNode;
            if (node.parentElement.closest("svg, code, pre, script")) continue;
            for (const found of node.data.matchAll(/(?<!\S)-?\d[\d.,e+-]*(?!\S)/g)) {
                const range = new Range();
                range.setStart(node, found.index);
                range.setEnd(node, found.index + found[0].length);
                const tops = new Set([...range.getClientRects()].map(box => box.top));
                if (tops.size > 1) wrapped.push(found[0]);
            }
        }
        return wrapped;
    }""")


def page_text(page, plots):
    """All that a page and its charts hold, as text and as markup, but for the images' bytes."""
    markup = "".join(path.read_text() for path in [page, *plots.iterdir()])
    return html.unescape(re.sub(r"base64,[^\"]*", "", markup))


def absolute_paths(text):
    """The words that start with a slash and a name that the root folder has."""
    roots = "|".join(re.escape(name) for name in os.listdir("/"))
    return re.findall(rf"(?<![\w…/.<])/(?:{roots})\b[^\s<]*", text)


def material_of(run):
    return json.loads((run / "report" / "material.json").read_text())


def section_of(run, title):
    return next(one for one in material_of(run)["sections"] if one["title"] == title)


def chart_of(run, name):
    sections = material_of(run)["sections"]
    charts = [chart for one in sections for chart in one["charts"] + one["count_charts"]]
    return next(chart for chart in charts if chart["name"] == name)


def pixels_of(panel):
    return np.array(Image.open(io.BytesIO(base64.b64decode(panel["image"]))).convert("RGB"))


def plot_texts(path):
    return [text.text for text in ElementTree.parse(path).iterfind("{*}text")]


def assert_events_match_tables(run, part=""):
    """TensorBoard must find each row of the two tables once, and nothing else."""
    # Without purging, a step that is in the files twice comes out twice.
    events = EventAccumulator(
        str(run / "tensorboard" / part), size_guidance={"scalars": 0}, purge_orphaned_data=False
    ).Reload()
    expected = {}
    for table, group in (("steps.csv", "step"), ("history.csv", "epoch")):
        if not (run / part / table).exists():
            continue
        for row in csv.DictReader((run / part / table).read_text().splitlines()):
            for name, cell in row.items():
                side = next((s for s in ("val_ema", "val", "train") if name.startswith(s)), "")
                tag = f"{side}/{name[len(side) + 1 :]}" if side else f"{group}/{name}"
                if name != "step" and cell:
                    value = float(np.float32(cell))
                    expected.setdefault(tag, []).append((int(row["step"]), value))
    found = {
        tag: [(one.step, one.value) for one in events.Scalars(tag) if not np.isnan(one.value)]
        for tag in events.Tags()["scalars"]
    }
    assert found == expected and found["step/loss"]
