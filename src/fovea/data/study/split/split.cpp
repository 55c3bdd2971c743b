#include "fovea/data/study/split/split.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/data/study/split/disjoint_sets.h"
#include "fovea/io/table/table.h"

namespace fovea {
namespace {

struct SplitGroup {
  std::vector<std::size_t> items;
  /// Items by stratum, numbered from 0.
  std::map<std::size_t, double> counts;
  std::size_t side = 0;
};

// Shares groups out among sides, keeping low the chi-squared distance between each stratum's
// counts and the shares asked for. For single items that is Sainte-Laguë's apportionment.
class Apportionment {
 public:
  Apportionment(const std::vector<SplitItem>& items, std::vector<double> shares, Key key)
      : shares_(std::move(shares)), groups_on_(shares_.size()) {
    collect_groups(items);
    held_.assign(shares_.size(), std::vector<double>(totals_.size()));
    order_groups(key);
  }

  std::size_t group_count() const { return groups_.size(); }

  /// Each item's side. Sides stay empty, from the last, only if the groups are too few.
  std::vector<std::size_t> solve() {
    for (SplitGroup& group : groups_) {
      place(group, cheapest_side(group, 0));
    }
    constexpr int passes = 4;
    for (int pass = 0; pass < passes; ++pass) {
      for (SplitGroup& group : groups_) {
        lift(group);
        place(group, cheapest_side(group, group.side));
      }
    }
    for (std::size_t side = 0; side < shares_.size(); ++side) {
      fill_if_empty(side);
    }
    std::vector<std::size_t> sides(item_count_);
    for (const SplitGroup& group : groups_) {
      for (const std::size_t item : group.items) {
        sides[item] = group.side;
      }
    }
    return sides;
  }

 private:
  // Stratum 0 stands for all items, so that many tiny strata still add up to the right sizes.
  void collect_groups(const std::vector<SplitItem>& items) {
    std::map<std::int64_t, std::size_t> groups;
    std::map<std::int64_t, std::size_t> strata;
    item_count_ = items.size();
    for (std::size_t item = 0; item < items.size(); ++item) {
      const std::size_t group = groups.try_emplace(items[item].group, groups.size()).first->second;
      const std::size_t stratum =
          strata.try_emplace(items[item].stratum, strata.size() + 1).first->second;
      groups_.resize(groups.size());
      totals_.resize(strata.size() + 1);
      groups_[group].items.push_back(item);
      for (const std::size_t counted : {std::size_t{0}, stratum}) {
        ++groups_[group].counts[counted];
        ++totals_[counted];
      }
    }
  }

  // Large groups go first, while small ones can still even them out. The order is blurred so
  // that the seed matters even when all sizes differ.
  void order_groups(Key key) {
    Random random(key);
    std::multimap<double, SplitGroup> ranked;
    for (SplitGroup& group : groups_) {
      const double rank = -static_cast<double>(group.items.size()) * random.uniform(1, 3);
      ranked.emplace(rank, std::move(group));
    }
    std::ranges::transform(ranked, groups_.begin(),
                           [](auto& entry) { return std::move(entry.second); });
  }

  double cost(const SplitGroup& group, std::size_t side) const {
    if (shares_[side] <= 0) {
      return std::numeric_limits<double>::infinity();
    }
    double sum = 0;
    for (const auto& [stratum, count] : group.counts) {
      const double weight = stratum == 0 ? static_cast<double>(totals_.size() - 1) / 2 : 1;
      sum += weight * count * (2 * held_[side][stratum] + count) / totals_[stratum];
    }
    return sum / shares_[side];
  }

  std::size_t cheapest_side(const SplitGroup& group, std::size_t best) const {
    double least = cost(group, best);
    for (std::size_t side = 0; side < shares_.size(); ++side) {
      // The margin keeps rounding, which differs between compilers, from breaking ties.
      if (const double price = cost(group, side); price < least * (1 - 1e-12)) {
        best = side;
        least = price;
      }
    }
    return best;
  }

  void place(SplitGroup& group, std::size_t side) {
    group.side = side;
    ++groups_on_[side];
    for (const auto& [stratum, count] : group.counts) {
      held_[side][stratum] += count;
    }
  }

  void lift(const SplitGroup& group) {
    --groups_on_[group.side];
    for (const auto& [stratum, count] : group.counts) {
      held_[group.side][stratum] -= count;
    }
  }

  void fill_if_empty(std::size_t side) {
    if (groups_on_[side] > 0 || (side > 0 && shares_[side] <= 0)) {
      return;
    }
    SplitGroup* chosen = nullptr;
    double least = 0;
    for (SplitGroup& group : groups_) {
      if (groups_on_[group.side] > 1 || group.side > side) {
        lift(group);
        const double rise = cost(group, side) - cost(group, group.side);
        place(group, group.side);
        if (chosen == nullptr || rise < least - 1e-9) {
          chosen = &group;
          least = rise;
        }
      }
    }
    if (chosen != nullptr) {
      lift(*chosen);
      place(*chosen, side);
    }
  }

  std::vector<double> shares_;
  std::vector<std::size_t> groups_on_;
  std::vector<SplitGroup> groups_;
  std::size_t item_count_ = 0;
  /// [strata], and [sides][strata].
  std::vector<double> totals_;
  std::vector<std::vector<double>> held_;
};

}  // namespace

std::string subset_name(Subset subset) {
  return subset == Subset::train ? "train" : subset == Subset::val ? "val" : "test";
}

std::optional<Subset> parse_subset(const std::string& text) {
  static const std::map<std::string, Subset> spellings = {
      {"train", Subset::train}, {"training", Subset::train}, {"val", Subset::val},
      {"valid", Subset::val},   {"validate", Subset::val},   {"validation", Subset::val},
      {"dev", Subset::val},     {"test", Subset::test},      {"testing", Subset::test},
      {"holdout", Subset::test}};
  const auto found = spellings.find(column_key(text));
  return found == spellings.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::int64_t> merge_groups(std::int64_t count,
                                       const std::vector<std::vector<std::int64_t>>& together) {
  DisjointSets sets(count);
  for (const std::vector<std::int64_t>& items : together) {
    for (const std::int64_t item : items) {
      sets.join(item, items.front());
    }
  }
  std::vector<std::int64_t> groups(count);
  std::int64_t next = 0;
  for (std::int64_t item = 0; item < count; ++item) {
    groups[item] = sets.root(item) == item ? next++ : groups[sets.root(item)];
  }
  return groups;
}

std::vector<Subset> split_items(const std::vector<SplitItem>& items, double val_fraction,
                                double test_fraction, Key key) {
  if (val_fraction + test_fraction >= 1) {
    throw InputError("--val-fraction {} and --test-fraction {} leave nothing to train on",
                     val_fraction, test_fraction);
  }
  const std::vector<double> shares = {1 - val_fraction - test_fraction, val_fraction,
                                      test_fraction};
  std::vector<Subset> subsets(items.size());
  std::ranges::transform(Apportionment(items, shares, key).solve(), subsets.begin(),
                         [](std::size_t side) { return static_cast<Subset>(side); });
  return subsets;
}

std::vector<int> assign_folds(const std::vector<SplitItem>& items, int folds, Key key) {
  Apportionment apportionment(items, std::vector<double>(folds, 1.0 / folds), key);
  if (apportionment.group_count() < static_cast<std::size_t>(folds)) {
    throw InputError("--folds {} needs as many independent samples or groups, but there are {}",
                     folds, apportionment.group_count());
  }
  std::vector<int> assigned(items.size());
  std::ranges::transform(apportionment.solve(), assigned.begin(),
                         [](std::size_t side) { return static_cast<int>(side); });
  return assigned;
}

}  // namespace fovea
