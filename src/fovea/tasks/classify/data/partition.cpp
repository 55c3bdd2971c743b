#include "fovea/tasks/classify/data/partition.h"

#include <ATen/ATen.h>

#include <set>

#include "fovea/base/error.h"

namespace fovea::classify {
namespace {

/// A multi-label record is shared out by the rarest label that it has.
at::Tensor strata_of(const Study& study) {
  if (!study.catalog.multi_label) {
    return study.targets;
  }
  const at::Tensor positive = study.targets > 0.5;
  const at::Tensor rarest = at::where(positive, positive.sum(0), study.size() + 1).argmin(1);
  return at::where(positive.any(1), rarest, std::ssize(study.classes));
}

std::vector<SplitItem> split_items_of(const Study& study,
                                      const std::vector<std::int64_t>& indices) {
  const at::Tensor strata = strata_of(study);
  const auto stratum = strata.accessor<std::int64_t, 1>();
  std::vector<SplitItem> items;
  items.reserve(indices.size());
  for (const std::int64_t index : indices) {
    items.push_back({stratum[index], study.groups[index]});
  }
  return items;
}

std::size_t group_count(const std::vector<SplitItem>& items) {
  std::set<std::int64_t> groups;
  for (const SplitItem& item : items) {
    groups.insert(item.group);
  }
  return groups.size();
}

void split_off(Partition& partition, const Study& study, double val_fraction, double test_fraction,
               Key key) {
  const std::vector<std::int64_t> indices = partition.indices(Subset::train);
  if (indices.empty()) {
    throw InputError("no sample is left for training");
  }
  const std::vector<SplitItem> items = split_items_of(study, indices);
  const std::vector<Subset> subsets = split_items(items, val_fraction, test_fraction, key);
  for (std::size_t at = 0; at < indices.size(); ++at) {
    partition.subsets[indices[at]] = subsets[at];
  }
  if (val_fraction > 0 && partition.indices(Subset::val).empty()) {
    throw InputError(
        "cannot split validation data off {} images of {} patients or sets of twins; give "
        "--group-column or --val, or --val-fraction 0 to train without validation",
        items.size(), group_count(items));
  }
}

}  // namespace

std::vector<std::int64_t> Partition::indices(Subset subset) const {
  std::vector<std::int64_t> found;
  for (std::int64_t index = 0; index < std::ssize(subsets); ++index) {
    if (subsets[index] == subset) {
      found.push_back(index);
    }
  }
  return found;
}

SplitTable Partition::table(const Study& study) const {
  SplitTable split;
  for (std::int64_t index = 0; index < std::ssize(subsets); ++index) {
    if (const std::optional<Subset> subset = subsets[index]) {
      split.samples.push_back(study.record(index).name);
      split.subsets.push_back(*subset);
    }
  }
  return split;
}

Partition given_partition(const Study& study) {
  Partition partition;
  for (const Record& record : study.catalog.records) {
    partition.subsets.emplace_back(record.subset.value_or(Subset::train));
  }
  return partition;
}

Partition partition_study(const Study& study, double val_fraction, double test_fraction, Key key) {
  Partition partition = given_partition(study);
  split_off(partition, study, partition.indices(Subset::val).empty() ? val_fraction : 0,
            partition.indices(Subset::test).empty() ? test_fraction : 0, key);
  return partition;
}

std::vector<Partition> partition_folds(const Study& study, const Partition& whole, int folds,
                                       double val_fraction, Key key) {
  if (!whole.indices(Subset::val).empty()) {
    throw InputError("--folds makes its own validation data, but these data bring some");
  }
  const std::vector<std::int64_t> indices = whole.indices(Subset::train);
  const std::vector<SplitItem> items = split_items_of(study, indices);
  if (group_count(items) < static_cast<std::size_t>(folds)) {
    throw InputError("--folds: {} folds need as many patients or sets of twins, but there are {}",
                     folds, group_count(items));
  }
  const std::vector<int> fold_of = assign_folds(items, folds, key);
  std::vector<Partition> partitions(folds);
  for (int fold = 0; fold < folds; ++fold) {
    partitions[fold].subsets.resize(study.size());
    for (std::size_t at = 0; at < indices.size(); ++at) {
      partitions[fold].subsets[indices[at]] = fold_of[at] == fold ? Subset::test : Subset::train;
    }
    split_off(partitions[fold], study, val_fraction, 0, key.with(fold));
  }
  return partitions;
}

}  // namespace fovea::classify
