#include "fovea/data/study/split/split.h"

#include <algorithm>
#include <map>

#include "support/helpers.h"

namespace fovea {
namespace {

std::vector<SplitItem> single_items(const std::vector<int>& class_sizes) {
  std::vector<SplitItem> items;
  for (std::int64_t stratum = 0; stratum < std::ssize(class_sizes); ++stratum) {
    for (int item = 0; item < class_sizes[stratum]; ++item) {
      items.push_back({stratum, std::ssize(items)});
    }
  }
  return items;
}

}  // namespace

TEST(Split, MergesOverlappingGroups) {
  EXPECT_EQ(merge_groups(6, {{4, 1}, {}, {5, 2}, {2, 4}}),
            (std::vector<std::int64_t>{0, 1, 1, 2, 1, 1}));
}

TEST(Split, IsStratifiedAndSeeded) {
  const auto items = single_items({100, 50, 10, 1});
  const auto subsets = split_items(items, 0.2, 0.1, Key(1));
  std::map<std::pair<std::int64_t, Subset>, int> counts;
  for (std::size_t item = 0; item < items.size(); ++item) {
    ++counts[{items[item].stratum, subsets[item]}];
  }
  for (const auto& [stratum, size] : {std::pair(0, 100), {1, 50}, {2, 10}}) {
    EXPECT_EQ((counts[{stratum, Subset::val}]), size / 5);
    EXPECT_EQ((counts[{stratum, Subset::test}]), size / 10);
  }
  EXPECT_EQ(subsets.back(), Subset::train);
  EXPECT_EQ(subsets, split_items(items, 0.2, 0.1, Key(1)));
  EXPECT_NE(subsets, split_items(items, 0.2, 0.1, Key(2)));
  EXPECT_EQ(std::ranges::count(split_items(items, 0, 0, Key(1)), Subset::train), 161);
}

TEST(Split, FewSamplesAndTinyStrata) {
  EXPECT_EQ(split_items(single_items({1}), 0.9, 0, Key(1)), std::vector{Subset::train});
  auto three = split_items(single_items({3}), 0.05, 0.05, Key(1));
  std::ranges::sort(three);
  EXPECT_EQ(three, (std::vector{Subset::train, Subset::val, Subset::test}));
  const auto pairs = split_items(single_items(std::vector(100, 2)), 0.2, 0, Key(1));
  EXPECT_NEAR(std::ranges::count(pairs, Subset::val), 40, 2);
  EXPECT_TRUE(refuses([] { assign_folds(single_items({2}), 3, Key(1)); }, "--folds 3"));
  EXPECT_TRUE(refuses([] { split_items(single_items({9}), 0.5, 0.5, Key(1)); }, "nothing"));
}

TEST(Split, KeepsGroupsWholeAndSidesInProportion) {
  for (int seed = 0; seed < 30; ++seed) {
    Random random(Key(seed).with("items"));
    std::vector<SplitItem> items(300, {0, 0});  // One patient has a third of the images.
    for (std::int64_t group = 1; group < 60; ++group) {
      items.insert(items.end(), random.integer(1, 20), {group % 3, group});
    }
    const auto subsets = split_items(items, 0.2, 0, Key(seed));
    const auto folds = assign_folds(items, 3, Key(seed));
    for (std::size_t item = 1; item < items.size(); ++item) {
      if (items[item].group == items[item - 1].group) {
        ASSERT_TRUE(subsets[item] == subsets[item - 1] && folds[item] == folds[item - 1]);
      }
    }
    const auto size = static_cast<double>(items.size());
    EXPECT_NEAR(std::ranges::count(subsets, Subset::val), 0.2 * size, 0.02 * size);
    EXPECT_GT(std::ranges::count(folds, 2), 0.22 * size);
  }
}

}  // namespace fovea
