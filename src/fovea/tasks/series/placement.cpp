#include "fovea/tasks/series/placement.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/log.h"
#include "fovea/base/text.h"

namespace fovea::series {
namespace {

using SliceSubsets = std::vector<std::optional<Subset>>;

SliceSubsets subsets_in_file(const Study& study, const Path& split_file) {
  std::vector<std::string> names(study.scans.slices.size());
  std::ranges::transform(study.scans.slices, names.begin(), &classify::SliceInfo::image);
  return read_split(split_file, names);
}

// A series with a slice in training trains whole, so that what is scored stays unseen.
Placement whole_series(const Study& study, const SliceSubsets& slices) {
  Placement placement;
  for (const Series& members : study.scans.series) {
    std::optional<Subset>& subset = placement.subsets.emplace_back();
    for (const std::int64_t slice : members) {
      subset = !subset || (slices[slice] && slices[slice] < subset) ? slices[slice] : subset;
    }
  }
  return placement;
}

void add_leak(Study& study, std::vector<std::string> images, const std::string& what) {
  if (!images.empty()) {
    const std::string message = fmt::format("{}: {}", join_first(images, 3), what);
    study.scans.findings.push_back(
        {FindingKind::split_leak, Severity::warning, message, std::move(images)});
  }
}

void find_series_leaks(Study& study, const Placement& placement, const SliceSubsets& given) {
  std::vector<std::string> divided;
  std::vector<std::string> trained_on;
  std::vector<std::string> shared_patient;
  std::map<std::string, Subset> sides;
  for (std::size_t index = 0; index < placement.subsets.size(); ++index) {
    const std::optional<Subset> subset = placement.subsets[index];
    if (!subset) {
      continue;
    }
    const Series& members = study.scans.series[index];
    const std::string& image = study.scans.slices[members.front()].image;
    const auto differs = [&](std::int64_t slice) {
      return given[slice] && given[slice] != given[members.front()] && given[members.front()];
    };
    const auto was_trained_on = [&](std::int64_t slice) {
      return study.scans.slices[slice].subset == Subset::train;
    };
    if (std::ranges::any_of(members, differs)) {
      divided.push_back(image);
    }
    if (subset != Subset::train && std::ranges::any_of(members, was_trained_on)) {
      trained_on.push_back(image);
    }
    if (sides.emplace(study.owner(members), *subset).first->second != *subset) {
      shared_patient.push_back(image);
    }
  }
  add_leak(study, divided, "the split divides the series of these slices; each is kept whole");
  add_leak(study, trained_on,
           "the slice model trained on the series of these slices, so their scores flatter it");
  add_leak(study, shared_patient, "the patients of these slices are on both sides of the split");
}

void find_rare_labels(Study& study, const Placement& placement) {
  const std::vector<Series> validation = placement.chosen(study, Subset::val);
  const at::Tensor targets =
      study.targets.index_select(0, at::tensor(study.labelled_slices(validation), at::kLong));
  for (std::int64_t label = 0; label < targets.size(1) && !validation.empty(); ++label) {
    const at::Tensor column = targets.select(1, label);
    const bool positive = column.eq(1).any().item<bool>();
    if (!positive || !column.eq(0).any().item<bool>()) {
      study.scans.findings.push_back(
          {FindingKind::rare_class,
           Severity::warning,
           fmt::format("{} validation slice has the label '{}', so its AUC is undefined",
                       positive ? "every" : "no", study.classes[label]),
           {}});
    }
  }
}

// Series that the slice model never saw join their patient, or else training.
void place_unlisted(const Study& study, Placement& placement) {
  std::map<std::string, Subset> sides;
  for (std::size_t index = 0; index < placement.subsets.size(); ++index) {
    if (const std::optional<Subset> subset = placement.subsets[index]) {
      sides.emplace(study.owner(study.scans.series[index]), *subset);
    }
  }
  for (std::size_t index = 0; index < placement.subsets.size(); ++index) {
    if (!placement.subsets[index]) {
      const std::string owner = study.owner(study.scans.series[index]);
      placement.subsets[index] = sides.emplace(owner, Subset::train).first->second;
    }
  }
}

// Takes from training the subsets that are still empty. A series counts for its rarest label.
void split_off_series(const Study& study, Placement& placement, const DataOptions& data, Key key) {
  const auto share = [&](Subset subset, double fraction) {
    return std::ranges::count(placement.subsets, subset) > 0 ? 0 : fraction;
  };
  const at::Tensor rarity = study.targets.eq(1).sum(0).clamp_min(1).reciprocal();
  std::vector<SplitItem> items;
  std::vector<std::size_t> indices;
  std::map<std::string, std::int64_t> groups;
  for (std::size_t index = 0; index < placement.subsets.size(); ++index) {
    if (placement.subsets[index] == Subset::train) {
      const Series& members = study.scans.series[index];
      const at::Tensor has = study.targets.index_select(0, at::tensor(members)).eq(1).any(0);
      items.push_back({has.any().item<bool>() ? (has * rarity).argmax().item<std::int64_t>() : -1,
                       groups.emplace(study.owner(members), groups.size()).first->second});
      indices.push_back(index);
    }
  }
  const std::vector<Subset> subsets = split_items(items, share(Subset::val, data.val_fraction),
                                                  share(Subset::test, data.test_fraction), key);
  for (std::size_t item = 0; item < indices.size(); ++item) {
    placement.subsets[indices[item]] = subsets[item];
  }
}

SliceSubsets given_subsets(const Study& study, const DataOptions& data) {
  if (!data.split.empty()) {
    return subsets_in_file(study, data.split);
  }
  SliceSubsets subsets(study.scans.slices.size());
  for (std::int64_t slice = 0; slice < std::ssize(subsets); ++slice) {
    const std::optional<Subset> stored = study.scans.slices[slice].subset;
    const bool replaced = stored == Subset::val && (!data.val.empty() || data.val_fraction == 0);
    subsets[slice] = study.scans.file_of(slice) > 0 ? Subset::val
                     : replaced                     ? Subset::train
                                                    : stored;
  }
  if (data.val.empty() && std::ranges::count(subsets, Subset::val) > 0) {
    log_info("the split is that of the slice model's run");
  }
  return subsets;
}

}  // namespace

std::vector<Series> Placement::chosen(const Study& study, Subset subset) const {
  std::vector<Series> found;
  for (std::size_t index = 0; index < subsets.size(); ++index) {
    if (subsets[index] == subset) {
      found.push_back(study.scans.series[index]);
    }
  }
  return found;
}

SplitTable Placement::table(const Study& study) const {
  SplitTable split;
  for (const Subset subset : {Subset::train, Subset::val, Subset::test}) {
    for (const std::int64_t slice : study.labelled_slices(chosen(study, subset))) {
      split.samples.push_back(study.scans.slices[slice].image);
      split.subsets.push_back(subset);
    }
  }
  return split;
}

Placement place_series(Study& study, const DataOptions& data, Key key) {
  const SliceSubsets given = given_subsets(study, data);
  Placement placement = whole_series(study, given);
  if (data.split.empty()) {
    place_unlisted(study, placement);
  } else if (const auto left = std::ranges::count(placement.subsets, std::optional<Subset>())) {
    log_warning(
        fmt::format("{}: {} series are not listed, and are left out", data.split.string(), left));
  }
  split_off_series(study, placement, data, key);
  find_series_leaks(study, placement, given);
  find_rare_labels(study, placement);
  return placement;
}

Placement read_placement(const Study& study, const Path& split_file) {
  return whole_series(study, subsets_in_file(study, split_file));
}

}  // namespace fovea::series
