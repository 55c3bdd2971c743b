#include "fovea/nn/memory/memory.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstring>
#include <span>
#include <vector>

#include "fovea/base/poison.h"
#include "fovea/base/random.h"
#include "fovea/nn/memory/block_pool.h"

namespace fovea::nn {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
constexpr std::chrono::hours kEndlessPatience(1);

bool is_resident(void* page) {
  unsigned char state = 0;
  return mincore(page, 1, &state) == 0 && (state & 1) != 0;
}

TEST(BlockPool, BlocksKeepTheirBytesThroughRandomUse) {
  BlockPool pool(std::chrono::seconds(0));
  Random random(Key(3));
  std::vector<std::span<char>> blocks(12);
  for (int turn = 0; turn < 300; ++turn) {
    const auto slot = static_cast<char>(random.integer(0, 12));
    std::span<char>& block = blocks[slot];
    if (!block.empty()) {
      ASSERT_EQ(block.front(), slot + 1);
      ASSERT_EQ(std::memcmp(block.data(), block.data() + 1, block.size() - 1), 0);
      ASSERT_TRUE(pool.give_back(block.data()));
    }
    const auto size = static_cast<std::size_t>(random.integer(1, 3 * kMebibyte));
    block = {static_cast<char*>(pool.take(size)), size};
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block.data()) % 64, 0);
    std::memset(block.data(), slot + 1, size);
  }
  EXPECT_FALSE(pool.give_back(&random));
}

TEST(BlockPool, StaysFlatWhenEveryStepHasAnotherSize) {
  BlockPool pool(kEndlessPatience);
  Random random(Key(4));
  for (int step = 0; step < 2000; ++step) {
    const auto size = static_cast<std::size_t>(random.integer(kMebibyte, 10 * kMebibyte));
    std::vector<void*> blocks(20);
    for (void*& block : blocks) {
      block = pool.take(size);
    }
    for (const std::int64_t index : random.permutation(20)) {
      pool.give_back(blocks[index]);
    }
  }
  EXPECT_LE(pool.held_bytes(), 202 * kMebibyte);
}

TEST(BlockPool, PrefersPagesThatItHasUsed) {
  BlockPool pool(kEndlessPatience);
  void* first = pool.take(500 * kMebibyte);
  pool.take(100 * kMebibyte);
  pool.give_back(first);
  EXPECT_EQ(pool.take(300 * kMebibyte), first);
}

TEST(BlockPool, GrowingRequestsDoNotPileUp) {
  BlockPool pool(kEndlessPatience);
  for (std::size_t size = 600; size <= 900; size += 100) {
    pool.give_back(pool.take(size * kMebibyte));
  }
  EXPECT_LE(pool.held_bytes(), 902 * kMebibyte);
}

TEST(BlockPool, ReturnsOnlyPagesThatStayFree) {
  BlockPool pool(kEndlessPatience);
  auto* peak = static_cast<char*>(pool.take(20 * kMebibyte));
  std::memset(peak, 1, 20 * kMebibyte);
  pool.give_back(peak);
  pool.release_idle_pages();
  EXPECT_TRUE(is_resident(peak + 10 * kMebibyte));
  pool.give_back(pool.take(kMebibyte));
  pool.release_idle_pages();
  EXPECT_TRUE(is_resident(peak));
  EXPECT_FALSE(is_resident(peak + 10 * kMebibyte));
  EXPECT_EQ(pool.held_bytes(), 2 * kMebibyte);
}

TEST(KeepFreedMemory, ASteadyStepHasNoPageFaults) {
  if (kHasAddressSanitizer) {
    GTEST_SKIP() << "the sanitizer gets every tensor fresh";
  }
  keep_freed_memory();
  const auto step_faults = [] {
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_SELF, &before);
    // Larger than anything that malloc would keep: 20,000 small pages or 40 huge ones.
    at::ones({10 << 20}).mul(2);
    getrusage(RUSAGE_SELF, &after);
    return after.ru_minflt - before.ru_minflt;
  };
  step_faults();
  EXPECT_LT(std::min(step_faults(), step_faults()), 10);
}

}  // namespace
}  // namespace fovea::nn
