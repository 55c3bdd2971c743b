#include "fovea/base/text/text.h"

#include <gtest/gtest.h>

namespace fovea {

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_EQ(split("a,,b,", ','), (std::vector<std::string>{"a", "", "b", ""}));
  EXPECT_EQ(split("", ',').size(), 1U);
}

TEST(Text, NumbersMustFillTheText) {
  EXPECT_EQ(parse_real("+1e-3"), 1e-3);
  EXPECT_EQ(parse_integer("-12"), -12);
  for (const char* text : {"", "1x", "1,5", "+-1", " 1"}) {
    EXPECT_FALSE(parse_real(text)) << text;
  }
}

TEST(Text, SuggestsOnlyNearWords) {
  EXPECT_EQ(suggestion("epcohs", {"steps", "epochs"}, "--"), "; did you mean '--epochs'?");
  EXPECT_EQ(suggestion("batch", {"seed", "batch-size"}), "; did you mean 'batch-size'?");
  EXPECT_EQ(suggestion("zebra", {"steps", "epochs"}), "");
}

TEST(Text, Patterns) {
  EXPECT_TRUE(matches_pattern("layer1.0.bn1.weight", "layer*.bn*.weight"));
  EXPECT_FALSE(matches_pattern("fc.weight", "fc"));
  EXPECT_FALSE(matches_pattern("ab", "ab*b"));
}

TEST(Text, ShellQuoting) {
  EXPECT_EQ(shell_quoted("runs/a-1"), "runs/a-1");
  EXPECT_EQ(shell_quoted("it's $x"), "'it'\\''s $x'");
}

}  // namespace fovea
