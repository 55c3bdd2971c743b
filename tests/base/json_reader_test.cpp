#include "fovea/base/json/json_reader.h"

#include <gtest/gtest.h>

#include "fovea/base/random.h"
#include "support/helpers.h"

namespace fovea {
namespace {

// With few names for keys, so that some repeat.
std::string random_json_text(Random& random, int depth) {
  const std::vector<std::string> plain = {"null",   "true",        "-3", "18446744073709551615",
                                          "2.5e-3", R"("a\u00e9")"};
  const std::int64_t kind = random.integer(0, depth > 0 ? 3 : 1);
  if (kind == 0) {
    return plain[random.integer(0, std::ssize(plain))];
  }
  std::string text;
  for (std::int64_t left = random.integer(0, 6); left > 0; --left) {
    text += kind == 1 ? "" : "\"" + std::to_string(random.integer(0, 5)) + "\":";
    text += random_json_text(random, depth - 1) + (left > 1 ? "," : "");
  }
  return kind == 1 ? '[' + text + ']' : '{' + text + '}';
}

TEST(JsonReader, BuildsWhatTheLibraryDoes) {
  Random random(Key(4));
  for (int trial = 0; trial < 300; ++trial) {
    const std::string text = random_json_text(random, 4);
    EXPECT_EQ(parse_json(text, "x").dump(), Json::parse(text).dump()) << text;
  }
  for (const char* text : {"", "{", "[1,]", "{} 1", "1e999"}) {
    EXPECT_TRUE(refuses([&] { parse_json(text, "x"); }, "x: its JSON is damaged")) << text;
  }
}

}  // namespace
}  // namespace fovea
