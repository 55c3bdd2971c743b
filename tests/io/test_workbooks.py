"""Workbooks that openpyxl and Excel wrote."""

import zipfile

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from support.files import read_all
from support.program import real_data


def test_a_workbook_as_people_make_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    book.active.append(["The data are on the last sheet"])
    hidden = book.create_sheet("old")
    hidden.append(["image", "label"])
    hidden.append(["stale.png", 0])
    hidden.sheet_state = "hidden"
    sheet = book.create_sheet("data")
    rich = CellRichText("be", TextBlock(InlineFont(b=True), "nign"))
    for row in [
        [None, "Study of 2024"],
        [],
        [None, "Image ", "Label", "patient", "size", "biopsy"],
        [None, "007", rich, "p1", 1.234, True],
        [None, "a & b.png", "malin\né", None, "2,5", False],
        [],
        [None, 12, 1.0, "p2", "#N/A"],
    ]:
        sheet.append(row)
    sheet.merge_cells("B1:F1")
    sheet.merge_cells("D4:D5")
    book.save(tmp_path / "labels.csv")  # The suffix does not matter.
    (table,) = read_all("table", tmp_path / "labels.csv")
    assert table["last_line"] == 7
    assert table["columns"] == {
        "Image": ["007", "a & b.png", "12"],
        "Label": ["benign", "malin\né", "1"],
        "patient": ["p1", "p1", "p2"],
        "size": [1.234, 2.5, None],
        "biopsy": ["TRUE", "FALSE", ""],
    }


def test_numbers_typed_as_text_follow_the_other_columns(tmp_path):
    book = openpyxl.Workbook()
    for row in [["image", "count", "level"], ["a", "1.200", "0,5"], ["b", "41", "1.234,5"]]:
        book.active.append(row)
    book.save(tmp_path / "typed.xlsx")
    (table,) = read_all("table", tmp_path / "typed.xlsx")
    assert table["columns"] == {"image": ["a", "b"], "count": [1200, 41], "level": [0.5, 1234.5]}


def test_the_published_workbook_equals_its_csv():
    folder = real_data("medical/breast_usg")
    workbook, text = read_all("table", *folder.glob("*.xlsx"), folder / "clinical.csv")
    assert workbook == text and workbook["last_line"] == 257
    assert workbook["columns"]["Age"].count(None) == 42


def test_unusable_workbooks_are_refused_by_name(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["image", "label"])
    book.active.append(["a.png", "=1+1"])
    book.save(tmp_path / "formula")
    (tmp_path / "cut").write_bytes((tmp_path / "formula").read_bytes()[:-200])
    (tmp_path / "old").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(100))
    with zipfile.ZipFile(tmp_path / "other", "w") as archive:
        archive.writestr("content.xml", "")
    expected = {
        "formula": ":2: the formula in B2",
        "cut": "cut short",
        "old": ".xls",
        "other": "zip",
    }
    answers = read_all("table", *(tmp_path / name for name in expected))
    for (name, cause), answer in zip(expected.items(), answers, strict=True):
        assert answer["error"].startswith(str(tmp_path / name)) and cause in answer["error"]
