#include "fovea/io/boxes/box_labels.h"

#include <fmt/format.h>

#include "fovea/io/boxes/yolo_yaml.h"
#include "support/helpers.h"

namespace fovea {
namespace {

class BoxLabels : public ::testing::Test {
 protected:
  Path saved(const std::string& content) const {
    write_file(folder_ / "a.txt", content);
    return folder_ / "a.txt";
  }

  ScratchFolder folder_;
};

std::string only_box_fault(const BoxFile& file) {
  return file.faults.size() == 1 ? file.faults[0] : fmt::format("{} faults", file.faults.size());
}

std::string hrsc_annotation(const std::string& angle) {
  return "<HRSC_Image>\n<HRSC_Objects>\n<HRSC_Object><difficult>1</difficult><mbox_cx>341.2143"
         "</mbox_cx><mbox_cy> "
         "443.3325\n</mbox_cy><mbox_w>778.4297</mbox_w><mbox_h>178.2595</mbox_h>"
         "<mbox_ang>" +
         angle + "</mbox_ang></HRSC_Object></HRSC_Objects></HRSC_Image>";
}

TEST_F(BoxLabels, DotaAsPeopleSaveIt) {
  const BoxFile file = read_box_text(
      saved("\xEF\xBB\xBFimagesource:Google Earth\r\ngsd:null\r\n\r\n"
            " 275.0\t1  -3 4 5e1 6 7 8 small-vehicle\r\n1 2 3 4 5 6 7 8\xC2\xA0ship 2 \r\n"
            "10 20 30 40 50 60 70 80 7 1.0"));
  EXPECT_TRUE(file.faults.empty());
  EXPECT_FALSE(file.relative);
  ASSERT_EQ(file.boxes.size(), 3);
  EXPECT_EQ(file.boxes[0].corners, (BoxCorners{275, 1, -3, 4, 50, 6, 7, 8}));
  EXPECT_EQ(file.boxes[0].flag, 0);
  EXPECT_EQ(file.boxes[0].line, 4);
  EXPECT_EQ(file.boxes[1].name, "ship");
  EXPECT_EQ(file.boxes[1].flag, 2);
  EXPECT_EQ(file.boxes[2].name, "7");
  EXPECT_TRUE(read_box_text(saved("")).boxes.empty());
}

TEST_F(BoxLabels, AMalformedLineGivesFileLineAndCause) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 2 3 4 5 6 7 ship 0", "the coordinate is 'ship'"},
           {"1 2 3 4 5 6 7 8", "found 8 values"},
           {"1 2 3 4 5 6 7 8 ship 0 extra", "found 11 values"},
           {"1 2 3 4 5 6 7 8 storage tank", "the difficult flag is 'tank'"},
           {"1 2 3 4 5 6 7 8 ship 0.93", "the difficult flag is '0.93'"},
           {"1 2 3 nan 5 6 7 8 ship", "the coordinate is 'nan'"},
           {"1 2 3 1e300 5 6 7 8 ship", "the coordinate is 1e+300"}}) {
    EXPECT_NE(only_box_fault(read_box_text(saved("gsd:1\n" + line))).find("a.txt:2: " + cause),
              std::string::npos)
        << line;
  }
}

TEST_F(BoxLabels, YoloIndicesBecomeNames) {
  const std::vector<std::string> names = {"plane", "storage tank"};
  const BoxFile file = read_box_text(saved("1 0.1 0.2 0.3 0.4 0.5 0.6 1.01 -0.01\n"), names);
  ASSERT_EQ(file.boxes.size(), 1);
  EXPECT_TRUE(file.relative);
  EXPECT_EQ(file.boxes[0].name, "storage tank");
  EXPECT_EQ(file.boxes[0].corners[6], 1.01);
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"2 0 0 1 0 1 1 0 1", "expected a number from 0 to 1"},
           {"0 0.5 0.5 0.1", "class x y width height"},
           {"0 10 10 90 10 90 50 10 50", "expected a share"}}) {
    EXPECT_NE(only_box_fault(read_box_text(saved(line), names)).find(cause), std::string::npos)
        << line;
  }
}

TEST_F(BoxLabels, HrscCheckValue) {
  const BoxFile file = read_box_xml(saved(hrsc_annotation("-1.122944")));
  ASSERT_EQ(file.boxes.size(), 1);
  EXPECT_NEAR(file.boxes[0].corners[0], 253.0, 0.05);
  EXPECT_NEAR(file.boxes[0].corners[1], 832.8, 0.05);
  EXPECT_EQ(file.boxes[0].name, "ship");
  EXPECT_EQ(file.boxes[0].flag, 1);
}

TEST_F(BoxLabels, BadXmlGivesItsLine) {
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {hrsc_annotation("-64.3"), "a.txt:3: <mbox_ang> is -64.3, expected radians"},
           {hrsc_annotation(""), "a.txt:3: in <mbox_ang>"},
           {"<HRSC_Image>\n<a></b>", "a.txt:2: not valid XML"},
           {"<kml/>", "a.txt:1: found <kml>"},
           {"<annotation>\n<object><name>a</name></object></annotation>",
            "a.txt:2: <object> has no <bndbox>"}}) {
    EXPECT_NE(only_box_fault(read_box_xml(saved(content))).find(cause), std::string::npos) << cause;
  }
}

TEST_F(BoxLabels, XmlIsInTheEncodingThatItDeclares) {
  const auto declaring = [&](const std::string& encoding) {
    return read_box_xml(saved(
        "<?xml version='1.0' encoding='" + encoding +
        "'?>\n<annotation><object><name>\xB4\xAC</name><rotated_bndbox><x1>1</x1><y1>1</y1><x2>9"
        "</x2><y2>1</y2><x3>9</x3><y3>5</y3><x4>1</x4><y4>5</y4></rotated_bndbox></object>"
        "</annotation>"));
  };
  EXPECT_EQ(declaring("GB2312").boxes.at(0).name, "船");
  EXPECT_TRUE(refuses([&] { declaring("UTF-8"); }, "a.txt:2: the text is not UTF-8"));
  EXPECT_TRUE(refuses([&] { declaring("ANSI"); }, "--encoding NAME"));
}

TEST_F(BoxLabels, YamlNamesAreOrderedByIndex) {
  const YoloDescription description =
      read_yolo_yaml(saved("train: [a, b]\nvalid: c # note\nnames:\n  1: no\n  0: storage tank\n"));
  EXPECT_EQ(description.names, (std::vector<std::string>{"storage tank", "no"}));
  EXPECT_EQ(description.sources.at("train").size(), 2);
  EXPECT_EQ(description.sources.at("val")[0], "c");
  EXPECT_TRUE(refuses([&] { read_yolo_yaml(saved("names:\n  0: a\n  2: b")); },
                      "a.txt:3: the class index"));
  EXPECT_TRUE(refuses([&] { read_yolo_yaml(saved("nc: 3\nnames: [a]")); }, "a.txt:1: `nc` is 3"));
  EXPECT_TRUE(refuses([&] { read_yolo_yaml(saved("names: [a")); }, "a.txt:1"));
}

}  // namespace
}  // namespace fovea
