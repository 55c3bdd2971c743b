#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/data/study/split/split_file.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/boxes/coco.h"
#include "fovea/io/boxes/yolo_yaml.h"
#include "fovea/io/table/table.h"
#include "fovea/io/unicode/unicode.h"
#include "fuzz/target.h"
#include "fuzz/wrapping.h"

namespace fovea {
namespace {

std::string seed_in_utf16(std::string_view ascii) {
  std::string wide = "\xFF\xFE";
  for (const char letter : ascii) {
    wide += {letter, '\0'};
  }
  return wide + "\x3D\xD8\x01\xDE";
}

std::string workbook_seed() {
  return plain_zip_entry("xl/workbook.xml",
                         R"(<w><sheets><s r:id="1" state="visible"/></sheets></w>)") +
         plain_zip_entry("xl/_rels/workbook.xml.rels",
                         R"(<l><r Id="1" Target="a"/><r Target="/b" Type="/sharedStrings"/></l>)") +
         plain_zip_entry("b", "<s><si><t>image</t></si><si><r><t>la_x0062_el</t></r></si></s>") +
         plain_zip_entry("xl/a", R"(<w><sheetData>
<row r="1"><c r="B1" t="s"><v>0</v></c><c t="s"><v>1</v></c></row>
<row><c r="B2" t="inlineStr"><is><t>a.png</t></is></c><c><f/><v>1.234</v></c></row>
<row r="4"><c r="C4" t="b"><v>0</v></c></row>
</sheetData><mergeCells><m ref="B2:B4"/></mergeCells></w>)");
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long seeds span several lines.
std::vector<std::string> table_seeds(const Path& folder) {
  CsvWriter writer(folder / "input", {"image", "label", "size"});
  writer.write_row({"a, \"b\".png", "=1+1", "1.5"});
  writer.write_row({"e\u0301\u1112\u1161.png", "two\nlines", "1.000e+00"});
  writer.commit();
  return {read_file(folder / "input"),
          "sep=;\r\nStudy\r\n# note\r\n;Image ;Label;size;\r\n;=\"007\";bénin;1.234,5;\r\n"
          ";8;n/a;(1 200);\r\n;Total;;2\r\n",
          "\xEF\xBB\xBFid|biopsy|age\n１|yes|4,10\n2|N|−3\n",
          seed_in_utf16("image\tlabel\na.png\t"), workbook_seed()};
}

void fuzz_table(std::string_view input, const Path& folder) {
  const Table table =
      read_table(place_input(folder / "input", wrap_zip(input)), {"image", "label"});
  require_promise(!table.rows.empty(), "a table has rows");
  for (const TableRow& row : table.rows) {
    require_promise(row.cells.size() == table.columns.size(), "a row has one cell per column");
    require_promise(std::ranges::all_of(row.cells, is_utf8), "cells are UTF-8");
    for (const std::string& cell : row.cells) {
      parse_boolean(cell);
      folded_text(cell);
    }
  }
  table.find_column("label");
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.is_numeric(column)) {
      for (const TableRow& row : table.rows) {
        require_promise(std::isfinite(table.number(row, column).value_or(0)), "numbers are finite");
      }
    }
  }
}

// The first letter picks the reader.
std::vector<std::string> box_seeds(const Path& /*folder*/) {
  return {
      R"(c{"images": [{"id": 1, "file_name": "a.png", "width": 9}],)"
      R"("categories": [{"id": 2, "name": "a", "threshold": 0.2}],)"
      R"("annotations": [)"
      R"({"image_id": 1, "category_id": 2, "bbox": [1, 1, 4, 4], "attributes": {"rotation": 9}},)"
      R"({"image_id": 1, "category_id": 2, "iscrowd": 1, "segmentation": [[1, 1, 4, 1, 2, 5]]}]})",
      R"(c[{"image_id": "a", "category_id": 1, "score": 1, "segmentation": [[0, 0, 1, 0, 1, 1, 0, 1]]}])",
      "n1 0.5 0.5 0.2 0.1\n",
      "timagesource:GoogleEarth\ngsd:0.1\n1 2 30 2 30 40.5 1 40 ship 1\r\n1 2 3 4 5 6 7 8 car\n",
      "n1 0.1 0.1 0.5 0.1 0.5 0.5 0.1 1.0e0\n",
      "x<HRSC_Image><Img_SizeWidth>64</Img_SizeWidth><HRSC_Objects><HRSC_Object>\n"
      "<mbox_cx>9</mbox_cx><mbox_cy>9</mbox_cy><mbox_w>8</mbox_w><mbox_h>2</mbox_h>"
      "<mbox_ang>-0.5</mbox_ang><difficult>1</difficult></HRSC_Object></HRSC_Objects>"
      "</HRSC_Image>",
      "x<annotation><size><width>64</width><height>64</height></size><object><name>"
      "<![CDATA[ship]]></name><difficult>true</difficult><rotated_bndbox><x1>1</x1><y1>1</y1>"
      "<x2>9</x2><y2>1</y2><x3>9</x3><y3>5</y3><x4>1</x4><y4>5</y4></rotated_bndbox></object>"
      "</annotation>",
      "x<annotation><object><name>a</name><robndbox><cx>9</cx><cy>9</cy><w>8</w><h>2</h><angle>0.4"
      "</angle></robndbox></object><object><name>b</name><type>bndbox</type><bndbox><xmin>1</xmin>"
      "<ymin>1</ymin><xmax>9</xmax><ymax>5</ymax></bndbox></object></annotation>",
      "x<annotation><object><name>a</name><robndbox><x_left_top>1</x_left_top><y_left_top>1"
      "</y_left_top><x_right_top>9</x_right_top><y_right_top>1</y_right_top><x_right_bottom>9"
      "</x_right_bottom><y_right_bottom>5</y_right_bottom><x_left_bottom>1</x_left_bottom>"
      "<y_left_bottom>5</y_left_bottom></robndbox></object></annotation>",
      "t10 10 30 10 30 20 10 20 7\n",
      "y```yaml\ntrain:\u00A0'a'\nnames:\n\t0: car\n\t1: ship\n```\n",
      "ytrain: \"a\\\\b\"\nnc: 3\n",
      "ypath: data\ntrain: &a [a, b]\nval: *a\nnc: 2\nnames:\n  0: car\n  1: ship\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

void fuzz_boxes(std::string_view input, const Path& folder) {
  const Path path = place_input(folder / "input", input.substr(input.empty() ? 0 : 1));
  if (input.starts_with('y')) {
    read_yolo_yaml(path);
    return;
  }
  if (input.starts_with('c')) {
    const CocoFile coco = read_coco(path);
    if (!coco.faults.empty()) {
      throw InputError(coco.faults.front());
    }
    return;
  }
  const BoxFile file = input.starts_with('x')   ? read_box_xml(path)
                       : input.starts_with('n') ? read_box_text(path, {"car", "ship"})
                                                : read_box_text(path);
  for (const BoxLabel& box : file.boxes) {
    const auto is_finite = [](double corner) { return std::isfinite(corner); };
    require_promise(std::ranges::all_of(box.corners, is_finite), "corners are finite");
    require_promise(!box.name.empty() && box.line > 0, "a box has a class and a line");
  }
  if (!file.faults.empty()) {
    throw InputError(file.faults.front());
  }
}

std::vector<std::string> seed_samples() { return {"cat/007.png", "dog/007.png", "ID_1a.dcm"}; }

std::vector<std::string> split_seeds(const Path& folder) {
  write_split(folder / "input",
              {{{"cat/007.png", Subset::train}, {"dog/007.png", Subset::val}, {"ID_1a.dcm", {}}}});
  return {read_file(folder / "input"),
          "set;which\nTraining;C:\\data\\Cat\\007.png\nvalid;dog/7.0\nholdout;1a\n"};
}

void fuzz_split(std::string_view input, const Path& folder) {
  const Path path = place_input(folder / "input", input);
  const NameIndex samples(seed_samples());
  for (const SplitTable::Row& row : split_of(*read_split_table(path)).rows) {
    require_promise(samples.find(row.sample, row.origin).size() < 2, "a row names one sample");
  }
  parse_stored_split(input, path);
}

}  // namespace

const FuzzTarget kTableTarget{"table", table_seeds, fuzz_table};
const FuzzTarget kBoxesTarget{"boxes", box_seeds, fuzz_boxes};
const FuzzTarget kSplitTarget{"split", split_seeds, fuzz_split};

}  // namespace fovea
