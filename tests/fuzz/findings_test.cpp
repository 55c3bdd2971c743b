// Inputs that once broke a parser, each as a small change to a seed.
#include <gtest/gtest.h>

#include "fovea/base/json/json_reader.h"
#include "fovea/io/table/table.h"
#include "fuzz/target.h"
#include "fuzz/wrapping.h"
#include "support/helpers.h"

namespace fovea {
namespace {

class FuzzFindings : public ::testing::Test {
 protected:
  /// The target's last seed, with `found` replaced.
  std::string changed(const FuzzTarget& target, const std::string& found, const std::string& by) {
    std::string input = target.seeds(scratch_.path()).back();
    return input.replace(input.find(found), found.size(), by);
  }

  ::testing::AssertionResult is_refused(const FuzzTarget& target, const std::string& input,
                                        const std::string& part) {
    return refuses([&] { target.read(input, scratch_.path()); }, part);
  }

  ScratchFolder scratch_;
};

TEST_F(FuzzFindings, ACheckpointWithARightChecksumMayStillHaveAWrongState) {
  const std::string step = R"(\"step\":0)";
  for (const std::string by : {R"(\"stop\":0)", R"(\"step\":\"0\")", R"(\"step\":1e308)",
                               R"(\"step\":-1)", R"(\"step\":18446744073709551615)"}) {
    EXPECT_TRUE(is_refused(kCheckpointTarget, changed(kCheckpointTarget, step, by),
                           ".ckpt: the checkpoint's state is not"))
        << by;
  }
  EXPECT_TRUE(is_refused(kCheckpointTarget, changed(kCheckpointTarget, step, "0"),
                         ".ckpt: its JSON is damaged"));
  const std::string deep = R"(\"step\":)" + std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_TRUE(
      is_refused(kCheckpointTarget, changed(kCheckpointTarget, step, deep), "nests deeper"));
}

TEST_F(FuzzFindings, ACheckpointsAxesMustPermuteThoseOfATensor) {
  const std::string axes = R"([\"network/w\",[2,0,1]])";
  for (const std::string by :
       {R"([\"network/w\",[2,0,0]])", R"([\"network/w\",[1,0]])", R"([\"network/w\",[2,0,1e99]])",
        R"([\"network/x\",[2,0,1]])", R"([\"network/w\"])", "7"}) {
    EXPECT_TRUE(
        is_refused(kCheckpointTarget, changed(kCheckpointTarget, axes, by), "order of axes"))
        << by;
  }
}

TEST_F(FuzzFindings, AnyByteInABoolTensorReadsAsAValidBool) {
  const std::string input =
      std::string(R"({"b":{"dtype":"BOOL","shape":[1],"data_offsets":[0,1]}})") + '\0' + '\7';
  EXPECT_TRUE(accepts(kSafetensorsTarget, input, scratch_.path()));
}

TEST_F(FuzzFindings, ATensorThatLibTorchCannotMakeIsBadInput) {
  std::string input = changed(kPickleTarget, "_v2", "_v3");
  input.insert(input.find("}(\x8C"), "ctorch\nfloat8_e5m2\n");
  EXPECT_TRUE(is_refused(kPickleTarget, input, "cannot be made"));
}

TEST_F(FuzzFindings, AShortPickleCannotNameAMillionTensors) {
  std::string lists = "tRq\1";
  for (int level = 0; level < 2; ++level) {
    lists += "(" + std::string(1000, '2').insert(0, "h\1") + "tq\1";
  }
  std::string input = changed(kPickleTarget, "tR.", lists + ".");
  input.replace(input.find("\x88\x8C"), 1, "\x89").replace(input.find("\x88u"), 1, "\x89");
  EXPECT_TRUE(is_refused(kPickleTarget, input, "the limit for a file of this size"));
}

TEST_F(FuzzFindings, ASheetsRowNumbersCannotOverflow) {
  EXPECT_TRUE(is_refused(kTableTarget,
                         changed(kTableTarget, "r=\"1\"", "r=\"9223372036854775807\""),
                         "is not a row of a sheet"));
}

TEST_F(FuzzFindings, ASheetsCellsAreUtf8) {
  for (const std::string text : {"\xE9", "&#xD800;"}) {
    EXPECT_TRUE(is_refused(kTableTarget, changed(kTableTarget, "a.png", text),
                           ":2: a cell's text is damaged"));
  }
  const std::string escaped = wrap_zip(changed(kTableTarget, "a.png", "_xD83D__xDE01_a_xD800_"));
  const Table table = read_table(place_input(scratch_ / "book", escaped), {"image"});
  EXPECT_EQ(table.rows[0].cells[0], "\U0001F601a\uFFFD");
}

// The search was once quadratic in the number of folders.
TEST_F(FuzzFindings, ASplitFileMayNameAVeryDeepPath) {
  std::string input = "sample,subset\n";
  for (int folder = 0; folder < 200'000; ++folder) {
    input += "a/";
  }
  EXPECT_TRUE(accepts(kSplitTarget, input + "cat/7,val\n", scratch_.path()));
}

TEST(JsonReader, CountsOnlyTheBracketsOutsideTexts) {
  EXPECT_EQ(json_depth(R"({"[\"[": [[], {"a\\": [1]}], "b": "]]"})"), 4);
  const std::string deepest = std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']');
  EXPECT_TRUE(parse_json(deepest, "file").is_array());
  EXPECT_TRUE(parse_json_or_null("[" + deepest + "]").is_null());
}

}  // namespace
}  // namespace fovea
