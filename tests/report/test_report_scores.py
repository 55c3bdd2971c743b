"""How a report shows scores, for a task that it knows only by its declarations."""

import pytest
from support.made_results import made_result, made_run, scores
from support.program import result, run
from support.reports import chromium, opened, plot_texts, wrapped_figures


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


def cards_of(page):
    return [" ".join(text.split()) for text in page.locator(".score").all_inner_texts()]


@pytest.mark.parametrize("width", [320, 360, 800, 1280])
def test_cards_have_each_score_once_with_the_test_beside_it(browser, tmp_path, width):
    patients = {"samples": 9, "metrics": {"overlap": 77.5}, "intervals": {"overlap": [70.5, 80.5]}}
    stored = made_result(test=scores(79.5, 400, 100), patients=patients)
    run("report", made_run(tmp_path / "run", stored, "eps = 1e-08\n"))
    with opened(browser, tmp_path / "run/report.html", width) as page:
        overlap, distance = cards_of(page)
        assert overlap == (
            "Overlap (liver) Validation data 81.25% 79.25 to 84.25 the atlas: 41.50 "
            "Test data 79.50% 77.50 to 82.50 the atlas: 41.50"
        )
        assert distance.startswith("Surface distance Validation data 1.25e-05mm 1.11e-05 to 1.39e")
        validation, test = (side.bounding_box() for side in page.locator(".side").all()[:2])
        assert validation["y"] == test["y"] and validation["x"] < test["x"]
        text = page.inner_text("body")
        assert "1,200 samples in 300 groups" in text and "Model chosen: the last epoch" in text
        assert "70.50 to 80.50" in text and "1 left out for leaks" in text
        assert "optimistic" not in text and "eaks were kept" not in text
        assert wrapped_figures(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_wrapped_number_is_noticed(browser, tmp_path):
    (tmp_path / "page.html").write_text("<td><p style='width:3ch;overflow-wrap:anywhere'>0.12345")
    with opened(browser, tmp_path / "page.html") as page:
        assert wrapped_figures(page) == ["0.12345"]


def test_charts_follow_the_declarations(tmp_path):
    run("report", made_run(tmp_path / "run", made_result(chosen="the EMA at epoch 2")))
    plots = tmp_path / "run/plots"
    names = {"overlap", "distance", "loss", "loss_edge", "lr", "loss_per_step"}
    assert {path.stem for path in plots.iterdir()} == names
    assert {"Overlap (liver)", "%", "Atlas", "chosen"} <= set(plot_texts(plots / "overlap.svg"))


def test_an_unfinished_run_shows_its_latest_scores(browser, tmp_path):
    leak = {"kind": "split_leak", "severity": "warning", "message": "a is b"}
    folder = made_run(tmp_path / "a run", None, "keep-leaks = true\n", [leak])
    assert result("report", folder)["runs"][0]["metrics"]["overlap"] == 75.5
    with opened(browser, folder / "report.html") as page:
        assert cards_of(page) == [
            "Overlap (liver) 75.50% leaks kept",
            "Surface distance 2.500mm leaks kept",
        ]
        commands = page.locator(".command code").all_inner_texts()
        assert commands == [
            "fovea resume 'a run'",
            "fovea train organs --config 'a run/config.toml'",
        ]


def test_cautions_stand_wherever_the_figure_does(browser, tmp_path):
    per_organ = {"liver": {"overlap": 81.25}}
    stored = made_result(
        optimistic=True, leaks_kept=7, test=scores(79.5, 4, 4), per_organ=per_organ
    )
    chosen = made_run(tmp_path / "chosen", stored)
    plain = made_run(tmp_path / "plain", made_result(**scores(80.5, 1200, 300)))
    printed = run("report", chosen, plain, cwd=tmp_path).stdout
    assert "Optimistic" in printed and "Leaks kept" in printed

    with opened(browser, chosen / "report.html") as page:
        validation, test = page.locator(".side").all_inner_texts()[:2]
        assert "optimistic, leaks kept" in validation and "optimistic" not in test
        assert "7 scored samples" in page.inner_text("#score")
        assert "(optimistic, leaks kept)" in page.inner_text("#in-detail h3")
    with opened(browser, tmp_path / "comparison.html", 360) as page:
        rows = [row.locator("td").first for row in page.locator("#scores tbody tr").all()]
        assert [row.inner_text().splitlines() for row in rows] == [
            ["81.25", "79.25 to 84.25", "optimistic, leaks kept"],
            ["80.50", "78.50 to 83.50"],
            ["79.50", "77.50 to 82.50"],
        ]
        assert wrapped_figures(page) == []
