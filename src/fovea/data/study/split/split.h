#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/random.h"

namespace fovea {

enum class Subset : std::uint8_t { train, val, test };

std::string subset_name(Subset subset);
/// Takes the usual spellings, such as "validation" and "Training".
std::optional<Subset> parse_subset(const std::string& text);

struct SplitItem {
  /// Items of one stratum (a class, say) are shared out in proportion.
  std::int64_t stratum = 0;
  /// Items of one group stay on one side.
  std::int64_t group = 0;
};

/// Group numbers from 0 for `count` items, such that the indices in each list of `together`
/// share one. Lists that overlap merge.
std::vector<std::int64_t> merge_groups(std::int64_t count,
                                       const std::vector<std::vector<std::int64_t>>& together);

/// A stratified split that keeps groups whole. Training is never left empty.
std::vector<Subset> split_items(const std::vector<SplitItem>& items, double val_fraction,
                                double test_fraction, Key key);
/// Each item's fold, from 0, by the same rules.
std::vector<int> assign_folds(const std::vector<SplitItem>& items, int folds, Key key);

}  // namespace fovea
