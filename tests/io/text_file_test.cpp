#include "fovea/io/table/text_file.h"

#include "fovea/base/random.h"
#include "fovea/io/boxes/yolo_yaml.h"
#include "fovea/io/table/table.h"
#include "fovea/io/unicode/unicode.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using namespace std::string_literals;

class TextFile : public ::testing::Test {
 protected:
  void TearDown() override { set_text_encoding(""); }
};

TEST_F(TextFile, MarksAndLineEndsGiveTheSameText) {
  for (const std::string& bytes :
       {"é€,1\nb\n"s, "\xEF\xBB\xBFé€,1\r\nb\r"s, "é€,1\r\r\nb\0\0\n\x1A"s,
        "\xFF\xFE\xE9\0\xAC\x20,\0001\0\n\0b\0\n\0"s,
        "\xFE\xFF\0\xE9\x20\xAC\0,\0001\0\n\0b\0\n"s}) {
    EXPECT_EQ(decode_text(bytes, "t"), "é€,1\nb\n");
  }
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8\x00\xDE"s, "t"), "😀");
  EXPECT_EQ(decode_text("\xFF\xFE", "t"), "");
}

TEST_F(TextFile, OtherBytesAreRefusedWithTheirLine) {
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {"é\r\xE9\n", "t:2: the text is not UTF-8"},
           {"a\0,\0b\0\n\0"s, "t:1: the text is not UTF-8"},
           {"\xEF\xBB\xBF\n\n\xE9", "t:3: the UTF-8 text is damaged"},
           {"\xFF\xFE\n\0x"s, "t:2: the UTF-16 text is damaged"},
           {"\xFF\xFE\x3D\xD8x\0"s, "t:1: the UTF-16 text is damaged"},
           {"\x89PNG\r\n\x1A\n\1\2\3\4", "binary"}}) {
    EXPECT_TRUE(refuses([&] { decode_text(bytes, "t"); }, cause));
  }
}

TEST_F(TextFile, TheEncodingAppliesOnlyToWhatIsNotUnicode) {
  EXPECT_TRUE(refuses([] { set_text_encoding("ansi-art"); }, "--encoding: 'ansi-art'"));
  set_text_encoding("windows-1250");
  EXPECT_EQ(decode_text("\xB3", "t"), "ł");
  EXPECT_EQ(decode_text("ł", "t"), "ł");
  EXPECT_EQ(decode_text("\xFF\xFE\x42\x01", "t"), "ł");
  EXPECT_TRUE(refuses([] { parse_table("name\n\xB3\n", "t"); }, "t:2: the UTF-8 text"));

  const ScratchFolder folder;
  write_file(folder / "data.yaml", "names: [\xB3]");
  EXPECT_EQ(read_yolo_yaml(folder / "data.yaml").names.at(0), "ł");

  set_text_encoding("shift_jis");
  EXPECT_TRUE(refuses([] { decode_text("\x94\x4C\n\x94\n", "t"); }, "t:2: the shift_jis text"));
}

TEST_F(TextFile, EscapingKeepsUtf8AndLosesNoByte) {
  EXPECT_EQ(escaped_utf8("é\xE9/\xE2\x82.\xED\xA0\x80😀"), R"(é\xe9/\xe2\x82.\xed\xa0\x80😀)");
  Random random(Key(3));
  for (int trial = 0; trial < 500; ++trial) {
    std::string bytes;
    for (int count = 0; count < 6; ++count) {
      bytes += static_cast<char>(random.integer(0x70, 0x100));
    }
    std::string text = escaped_utf8(bytes);
    ASSERT_TRUE(is_utf8(text));
    for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos;) {
      text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 2, 2), nullptr, 16)));
    }
    ASSERT_EQ(text, bytes);
  }
}

TEST(FoldedText, JoinsOnlyCaseAccentFormsAndSpaces) {
  EXPECT_EQ(folded_text(" ŁAGODNY Guz."), "łagodnyguz");
  EXPECT_EQ(folded_text("ΌΓΚΟΣ"), folded_text("όγκος"));
  EXPECT_EQ(folded_text("\u1112\u1161E\u0301Ａ"), "\uD558éa");
  EXPECT_NE(folded_text("mm²"), folded_text("mm2"));
  EXPECT_EQ(folded_text("A\xE9\xE2\x82"), "a\xE9\xE2\x82");
}

}  // namespace
}  // namespace fovea
