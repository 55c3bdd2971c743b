"""Tables that must be refused, through the program."""

import xlsxwriter
from support.classify_data import write_table
from support.program import peak_mb, refusal, result


def workbook_of_formulas(path, results):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["image", "a", "b"])
        sheet.write_column("B1", ["label", "=0*1", "=1*1"])
        for row, value in enumerate(results):
            sheet.write_formula(row + 1, 1, f"={row}*1", None, value)
    return path


def test_the_zeros_of_formulas_that_were_never_calculated_are_no_labels(tmp_path):
    predictions = write_table(tmp_path / "p.csv", ["image", 0, 1], [["a", 1, 0], ["b", 0, 1]])
    unset = workbook_of_formulas(tmp_path / "unset.xlsx", [])
    message = refusal("score", "classify", predictions, unset)
    assert "unset.xlsx:2: the formula in B2 was never calculated" in message
    supplied = workbook_of_formulas(tmp_path / "supplied.xlsx", [0, 1])
    assert result("score", "classify", predictions, supplied)["confusion"] == [[1, 0], [0, 1]]


def test_too_many_rows_are_refused_before_they_are_kept(tmp_path):
    (tmp_path / "t.csv").write_text("image\n" + "a\n" * 20_000_001)
    assert peak_mb("check", "classify", tmp_path / "t.csv", status=2) < 600
