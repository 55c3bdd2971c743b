"""Tables that Python's codecs wrote."""

import random
import unicodedata

from support.files import read_all

LABELS = {
    "windows-1252": "bénin €",
    "cp1250": "złośliwy",
    "cp1251": "опухоль",
    "koi8-r": "опухоль",
    "gb18030": "恶性😀",
    "big5": "惡性",
    "shift_jis": "悪性ソ",
    "iso-2022-jp": "悪性",
    "euc-kr": "악성",
    "utf-16le": "опухоль😀",
    "utf-16be": "plain",
}


def write_table(path, labels, encoding):
    rows = "".join(f"a{row}.png,{label}\r\n" for row, label in enumerate(labels))
    path.write_bytes(f"image,label\r\n{rows}".encode(encoding))
    return path


def test_an_encoding_is_never_guessed_and_is_read_once_named(tmp_path):
    files = [
        write_table(tmp_path / f"{name}.csv", ["none", label], name)
        for name, label in LABELS.items()
    ]
    for file, answer in zip(files, read_all("table", *files), strict=True):
        assert answer["error"].startswith(f"{file}:" if "utf-16" in file.stem else f"{file}:3: ")
        assert "--encoding NAME" in answer["error"]
    for file, answer in zip(files, read_all("encoded", *files), strict=True):
        assert answer["columns"]["label"] == ["none", LABELS[file.stem]]


def test_marked_text_is_read_and_composed(tmp_path):
    draw = random.Random(0)
    letters = "aeoSиΩ船😀\u1112\u1161\u11ab\u304b\u3099\u0301\u0302\u0308\u0323\u0328"
    labels = ["x" + "".join(draw.choices(letters, k=8)) for _ in range(200)]
    names = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
    files = [write_table(tmp_path / name, labels, name) for name in names]
    composed = [unicodedata.normalize("NFC", label) for label in labels]
    assert [answer["columns"]["label"] for answer in read_all("table", *files)] == [composed] * 4
