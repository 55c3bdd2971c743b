#include <gtest/gtest.h>

#include "fovea/base/random.h"
#include "fuzz/target.h"
#include "support/helpers.h"

namespace fovea {
namespace {

class FuzzSeeds : public ::testing::TestWithParam<const FuzzTarget*> {};

// A seed that is refused would leave the fuzzer at the parser's door.
TEST_P(FuzzSeeds, AreValidFiles) {
  const ScratchFolder scratch;
  const std::vector<std::string> seeds = GetParam()->seeds(scratch.path());
  ASSERT_FALSE(seeds.empty());
  for (std::size_t seed = 0; seed < seeds.size(); ++seed) {
    EXPECT_NO_THROW(GetParam()->read(seeds[seed], scratch.path())) << "seed " << seed + 1;
  }
}

TEST_P(FuzzSeeds, AreReadOrRefusedWhenDamaged) {
  const ScratchFolder scratch;
  Random random(Key(10));
  int refused = 0;
  ::testing::internal::CaptureStderr();  // The parsers' warnings.
  for (const std::string& seed : GetParam()->seeds(scratch.path())) {
    for (int trial = 0; trial < 100; ++trial) {
      std::string damaged = seed;
      const std::int64_t place = random.integer(0, std::ssize(seed));
      damaged[place] = static_cast<char>(random.integer(0, 256));
      damaged.resize(trial % 4 == 0 ? place : seed.size());
      EXPECT_NO_THROW(refused += accepts(*GetParam(), damaged, scratch.path()) ? 0 : 1)
          << ::testing::PrintToString(damaged);
    }
  }
  ::testing::internal::GetCapturedStderr();
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzSeeds,
                         ::testing::ValuesIn(fuzz_targets().begin(), fuzz_targets().end()),
                         [](const auto& test) { return std::string(test.param->name); });

}  // namespace
}  // namespace fovea
