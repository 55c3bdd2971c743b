#include "fovea/data/study/split/partition.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/data/study/counts.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/data/study/split/leaks.h"

namespace fovea {
namespace {

/// A case counts for the rarest class that it has, so that rare classes reach every side.
std::vector<SplitItem> split_items_of(const Study& study, const Indices& indices) {
  const std::vector<std::int64_t> counts = class_counts(study, study.all());
  std::vector<SplitItem> items;
  items.reserve(indices.size());
  for (const std::int64_t index : indices) {
    const Case& one = study[index];
    const auto rarest = std::ranges::min_element(one.classes, {},
                                                 [&](std::int64_t label) { return counts[label]; });
    items.push_back({rarest == one.classes.end() ? -1 : *rarest, one.group});
  }
  return items;
}

/// The training cases that may be scored instead.
Indices scorable_cases(const Study& study, const Partition& partition, const DataOptions& data) {
  std::set<std::int64_t> bound;
  for (const Case& one : study.cases) {
    if (one.use == CaseUse::training || (one.was_trained_on && !data.keep_leaks)) {
      bound.insert(one.group);
    }
  }
  Indices indices = partition.indices(Subset::train);
  std::erase_if(indices, [&](std::int64_t index) { return bound.contains(study[index].group); });
  return indices;
}

bool holds_trained_cases(const Study& study, const DataOptions& data) {
  return !data.keep_leaks && std::ranges::any_of(study.cases, &Case::was_trained_on);
}

[[noreturn]] void refuse_too_few_unseen(const DataOptions& data, std::size_t unseen,
                                        std::size_t all) {
  throw InputError(
      "{}: an earlier model that this one builds on was trained on all but {} of the {} samples, "
      "or "
      "on their relatives, so too few are left to score. Give new data as --val, or train without "
      "validation (--val-fraction 0), or score them all the same (--keep-leaks)",
      data.data.string(), unseen, all);
}

void split_off(Partition& partition, const Study& study, const DataOptions& data, double val_share,
               double test_share, Key key) {
  const std::size_t all = partition.indices(Subset::train).size();
  const Indices open = scorable_cases(study, partition, data);
  const double share = val_share + test_share;
  if (share == 0) {
    return;
  }
  const double wanted = share * static_cast<double>(all);
  const auto available = static_cast<double>(open.size());
  if (holds_trained_cases(study, data) && available < std::max(1.0, wanted / 4)) {
    refuse_too_few_unseen(data, open.size(), all);
  }
  const std::vector<SplitItem> items = split_items_of(study, open);
  // About as many as are wanted may be all that an earlier model has not seen.
  const bool takes_all = open.size() < all && available <= 1.25 * wanted;
  const double gain = static_cast<double>(all) / std::max(available, 1.0);
  std::vector<Subset> subsets;
  if (!takes_all) {
    subsets = split_items(items, val_share * gain, test_share * gain, key);
  } else if (val_share == 0) {
    subsets.assign(items.size(), Subset::test);
  } else {
    subsets = split_items(items, 0, test_share / share, key);
    std::ranges::replace(subsets, Subset::train, Subset::val);
  }
  for (std::size_t at = 0; at < open.size(); ++at) {
    partition.subsets[open[at]] = subsets[at];
  }
}

std::string groups_text(const Study& study, const Indices& indices) {
  return fmt::format("the {} samples make only {} independent groups{}", indices.size(),
                     group_count(study, indices),
                     study.grouped_by.empty() ? "" : ", by " + study.grouped_by);
}

/// The cases of each fold. Where stored folds are not those of a new draw, the rest share what they
/// leave.
std::vector<Indices> held_out_cases(const Study& study, const Indices& open, Key key,
                                    const std::vector<std::optional<Partition>>& stored) {
  const auto draw = [&](const Indices& indices, std::size_t folds) {
    const std::vector<int> fold_of =
        assign_folds(split_items_of(study, indices), static_cast<int>(folds), key);
    std::vector<Indices> drawn(folds);
    for (std::size_t at = 0; at < indices.size(); ++at) {
      drawn[fold_of[at]].push_back(indices[at]);
    }
    return drawn;
  };
  std::vector<Indices> held_out = draw(open, stored.size());
  std::set<std::int64_t> rest(open.begin(), open.end());
  std::vector<std::size_t> undecided;
  bool agrees = true;
  for (std::size_t fold = 0; fold < stored.size(); ++fold) {
    if (!stored[fold]) {
      undecided.push_back(fold);
      continue;
    }
    const Indices own = stored[fold]->indices(Subset::test);
    agrees = agrees && own == held_out[fold];
    for (const std::int64_t index : own) {
      rest.erase(index);
    }
  }
  if (!agrees && !undecided.empty()) {
    std::vector<Indices> drawn = draw({rest.begin(), rest.end()}, undecided.size());
    for (std::size_t at = 0; at < undecided.size(); ++at) {
      held_out[undecided[at]] = std::move(drawn[at]);
    }
  }
  return held_out;
}

}  // namespace

Indices Partition::indices(Subset subset) const {
  Indices found;
  for (std::int64_t index = 0; index < std::ssize(subsets); ++index) {
    if (subsets[index] == subset) {
      found.push_back(index);
    }
  }
  return found;
}

SplitTable Partition::table(const Study& study, bool with_leaks) const {
  SplitTable split;
  for (std::int64_t index = 0; index < std::ssize(subsets); ++index) {
    if (subsets[index] || (with_leaks && study[index].is_leak)) {
      split.rows.push_back({study[index].name, subsets[index]});
    }
  }
  return split;
}

Partition stored_partition(const Study& study, const SplitTable& split) {
  const NameIndex index(names_of(study.cases));
  Partition partition{std::vector<std::optional<Subset>>(study.cases.size())};
  for (const SplitTable::Row& row : split.rows) {
    for (const std::size_t position : index.find_exactly(row.sample)) {
      partition.subsets[position] = row.subset;
    }
  }
  return partition;
}

Partition placed_partition(const Study& study) {
  Partition partition{std::vector<std::optional<Subset>>(study.cases.size())};
  for (const std::int64_t index : study.all()) {
    partition.subsets[index] = study[index].subset;
  }
  return partition;
}

Partition partition_study(Study& study, const DataOptions& data, Key key) {
  Partition partition = placed_partition(study);
  for (const std::int64_t index : study.all()) {
    partition.subsets[index] = partition.subsets[index].value_or(Subset::train);
  }
  if (data.folds && !partition.indices(Subset::val).empty()) {
    throw InputError(
        "{}: --folds makes its own validation data, but these data or --val bring some; leave out "
        "one of the two",
        data.data.string());
  }
  remove_leaks(study, partition, data);
  const Indices training = partition.indices(Subset::train);
  if (training.empty()) {
    throw InputError(
        "{}: no labelled sample is left to train on; see whether the labels are read, and what "
        "--exclude and the split leave",
        data.data.string());
  }
  const bool splits_val = !data.folds && partition.indices(Subset::val).empty();
  const bool splits_test = partition.indices(Subset::test).empty();
  split_off(partition, study, data, splits_val ? data.val_fraction : 0,
            splits_test ? data.test_fraction : 0, key);
  if (data.test_fraction > 0 && partition.indices(Subset::test).empty()) {
    throw InputError("{}: no test data can be split off, as {}; leave out --test-fraction",
                     data.data.string(), groups_text(study, training));
  }
  if (splits_val && data.val_fraction > 0 && partition.indices(Subset::val).empty()) {
    study.findings.push_back(
        {FindingKind::unsuited,
         Severity::warning,
         fmt::format("{}: no validation data can be split off, as {} that can be scored, so the "
                     "model gets no score; --val names some",
                     data.data.string(),
                     groups_text(study, scorable_cases(study, partition, data))),
         {data.data.string()}});
  }
  return partition;
}

std::vector<int> inner_folds(const Study& study, const Indices& training, int folds, Key key) {
  return assign_folds(split_items_of(study, training), folds, key);
}

std::vector<Partition> partition_folds(const Study& study, const Partition& whole,
                                       const DataOptions& data, Key key,
                                       const std::vector<std::optional<SplitTable>>& stored) {
  const std::size_t folds = data.folds.value();
  const Indices training = whole.indices(Subset::train);
  const Indices open = scorable_cases(study, whole, data);
  if (group_count(study, open) < folds) {
    if (holds_trained_cases(study, data)) {
      refuse_too_few_unseen(data, open.size(), training.size());
    }
    throw InputError("{}: --folds {} is too many, as {}", data.data.string(), folds,
                     groups_text(study, open));
  }
  std::vector<std::optional<Partition>> kept(folds);
  for (std::size_t fold = 0; fold < std::min(folds, stored.size()); ++fold) {
    if (stored[fold]) {
      kept[fold] = stored_partition(study, *stored[fold]);
    }
  }
  const std::vector<Indices> held_out = held_out_cases(study, open, key, kept);
  std::vector<Partition> partitions;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Partition& own = partitions.emplace_back(kept[fold].value_or(Partition()));
    if (kept[fold]) {
      continue;
    }
    own.subsets.resize(study.cases.size());
    for (const std::int64_t index : training) {
      own.subsets[index] = Subset::train;
    }
    for (const std::int64_t index : held_out[fold]) {
      own.subsets[index] = Subset::test;
    }
    split_off(own, study, data, data.val_fraction, 0, key.with(static_cast<std::int64_t>(fold)));
  }
  return partitions;
}

}  // namespace fovea
