#include "fovea/base/json/json.h"

#include <gtest/gtest.h>

namespace fovea {

TEST(Json, WholeNumbersAreNeitherCutNorWrapped) {
  for (const char* text : {"2.5", "4294967360", "-2147483649", "1e300", "\"3\"", "null"}) {
    EXPECT_THROW(Json::parse(text).get<int>(), Json::exception) << text;
  }
  EXPECT_THROW(Json::parse("9223372036854775808").get<std::int64_t>(), Json::exception);
  EXPECT_THROW(Json::parse("-1").get<std::uint64_t>(), Json::exception);
  EXPECT_THROW(Json::parse("[1, 0.5]").get<std::vector<int>>(), Json::exception);
  EXPECT_THROW(Json::parse(R"({"size": 1.5})").value("size", 0), Json::exception);
}

TEST(Json, WholeNumbersAreReadExactly) {
  EXPECT_EQ(Json::parse("64.0").get<int>(), 64);
  EXPECT_EQ(Json::parse("-2147483648").get<int>(), std::numeric_limits<int>::min());
  EXPECT_EQ(Json::parse("9223372036854775807").get<std::int64_t>(),
            std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(Json::parse("18446744073709551615").get<std::uint64_t>(),
            std::numeric_limits<std::uint64_t>::max());
}

}  // namespace fovea
