#include "fovea/tasks/segment/data/masks.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/io/mask/dicom_mask.h"
#include "fovea/tasks/segment/data/scan_files.h"

namespace fovea::segment {
namespace {

/// What one mask holds.
struct Census {
  std::map<std::int64_t, RegionFacts> regions;
  /// Of DICOM regions.
  std::map<std::int64_t, std::string> names;
  bool has_colours = false;
  /// For a blurred mask of two values: what each grey stands for.
  std::map<std::int64_t, std::int64_t> sharpened;
};

void refuse_mask(Case& scan, const std::string& cause) {
  const std::string file = scan.file(kMaskRole).string();
  scan.fault = {
      FindingKind::bad_label, Severity::error, fmt::format("{}: {}", file, cause), {file}};
}

/// Resizing and compression leave many values that lie only along edges.
void sharpen_if_blurred(Census& census, Case& scan, const at::Tensor& labels) {
  constexpr std::int64_t kDarkestWhite = 100;
  constexpr std::int64_t kSmallestRegion = 64;
  const std::int64_t white = census.regions.empty() ? 0 : census.regions.rbegin()->first;
  std::int64_t scattered = 0;
  bool has_other_classes = census.has_colours;
  for (const auto& [value, facts] : census.regions) {
    const bool is_solid = 4 * facts.solid >= facts.voxels;
    scattered += value != white && !is_solid ? 1 : 0;
    has_other_classes |= value != white && is_solid && facts.voxels >= kSmallestRegion;
  }
  if (white < kDarkestWhite || scattered < 3 || 2 * scattered < std::ssize(census.regions)) {
    return;
  }
  if (has_other_classes) {
    refuse_mask(scan, fmt::format("it has {} values, most of them only along edges, so it was "
                                  "blurred by resizing or by JPEG; "
                                  "resize masks by nearest neighbour, and save them as PNG",
                                  census.regions.size()));
    return;
  }
  // Thin lines never reach white.
  const std::int64_t full = labels.scalar_type() == at::kByte ? 255 : white;
  for (const auto& [value, facts] : census.regions) {
    census.sharpened[value] = 2 * value > full ? full : 0;
  }
  census.regions = region_facts(relabelled(labels, census.sharpened, labels.scalar_type()));
  census.regions.erase(0);
}

Census take_census(Case& scan, const LabelRules& rules) {
  const Mask mask = read_case_mask(scan, scan.file(kMaskRole));
  Census census{.regions = region_facts(mask.labels)};
  census.regions.erase(0);
  census.regions.erase(rules.known.ignored.value_or(0));
  if (is_dicom_mask(scan.file(kMaskRole))) {
    for (const auto& [value, facts] : census.regions) {
      census.names[value] =
          mask.names.contains(value) ? mask.names.at(value) : fmt::format("region {}", value);
    }
    return census;
  }
  census.has_colours = std::ranges::any_of(
      mask.names, [](const auto& name) { return name.second.starts_with('#'); });
  const bool is_all_known = std::ranges::all_of(census.regions, [&](const auto& region) {
    return rules.known.position_of(region.first).has_value();
  });
  if (!rules.known.are_instances && !is_all_known) {
    sharpen_if_blurred(census, scan, mask.labels);
  }
  return census;
}

/// Classes come back from mask to mask. Objects are numbered from 1 to however many there are, or
/// at random.
void refuse_numbered_objects(Study& study, const std::vector<Census>& all,
                             const std::map<std::int64_t, std::int64_t>& masks_with) {
  constexpr std::int64_t kFewestNumbers = 10;
  std::int64_t counted_up = 0;
  std::set<std::size_t> counts;
  for (const Census& census : all) {
    if (!census.regions.empty()) {
      counts.insert(census.regions.size());
    }
    counted_up +=
        census.regions.empty() || census.regions.rbegin()->first == std::ssize(census.regions) ? 1
                                                                                               : 0;
  }
  const std::int64_t values = std::ssize(masks_with);
  const std::int64_t lone = std::ranges::count(masks_with | std::views::values, 1);
  const bool are_counted = 10 * counted_up >= 9 * std::ssize(all) && counts.size() >= 3;
  if (values > kMostClasses ||
      (values >= kFewestNumbers && (are_counted || (all.size() > 2 && 2 * lone > values)))) {
    const auto most =
        std::ranges::max_element(all, {}, [](const Census& one) { return one.regions.size(); });
    throw InputError(
        "{}: it has {} values, and the masks have {} in all, which look like the numbers of "
        "objects; add --instances{}",
        study[most - all.begin()].file(kMaskRole).string(), most->regions.size(), values,
        values > kMostClasses ? fmt::format(", or choose at most {} with --classes", kMostClasses)
                              : ", or --no-instances if they are classes");
  }
}

void add_named_regions(LabelSet& labels, const std::vector<Census>& all, const LabelRules& rules) {
  std::map<std::string, std::string> by_folded;
  for (const Census& census : all) {
    for (const auto& [value, name] : census.names) {
      by_folded.emplace(folded_text(name), name);
    }
  }
  std::vector<std::string> names = rules.wanted_names;
  for (const std::string& name : names) {
    if (!by_folded.contains(folded_text(name))) {
      throw InputError("--classes: '{}' is no value, and no DICOM region of these data ({})", name,
                       fmt::join(by_folded | std::views::values, ", "));
    }
  }
  if (rules.closed_by.empty() && !labels.is_selection) {
    std::ranges::copy(by_folded | std::views::values, std::back_inserter(names));
  }
  for (const std::string& name : names) {
    if (std::ranges::count(labels.names, folded_text(name), folded_text) == 0) {
      labels.add(labels.values.empty() ? 1 : labels.values.back() + 1, name);
    }
  }
}

void add_found_values(LabelSet& labels, Study& study, const std::vector<Census>& all,
                      const LabelRules& rules) {
  std::map<std::int64_t, std::int64_t> masks_with;
  bool has_one_class = true;
  for (const Census& census : all) {
    for (const auto& [value, facts] : census.regions) {
      masks_with[value] += census.names.empty() ? 1 : 0;
      has_one_class &= census.regions.size() == 1 && (value == 1 || value == 255);
    }
    labels.are_colours |= census.has_colours;
  }
  std::erase_if(masks_with, [](const auto& value) { return value.second == 0; });
  if (rules.doubts_classes) {
    refuse_numbered_objects(study, all, masks_with);
  }
  if (has_one_class && masks_with.size() == 2) {
    study.findings.push_back(
        {FindingKind::mask, Severity::warning,
         fmt::format(
             "{} masks mark their region with 1 and {} with 255, which are taken as one class; "
             "--classes 1,255 keeps them apart",
             masks_with[1], masks_with[255])});
    masks_with.erase(masks_with[1] > masks_with[255] ? 255 : 1);
  }
  const bool is_yes_known = has_one_class && labels.is_binary();
  for (const auto& [value, masks] : masks_with) {
    if (!labels.position_of(value) && !is_yes_known) {
      labels.add(value, labels.are_colours && value > 255 ? fmt::format("#{:06x}", value)
                                                          : fmt::format("label {}", value));
    }
  }
}

/// The value of the set that a mask's own stands for; empty if there is none.
std::optional<std::int64_t> value_in_set(std::int64_t value, const Census& census,
                                         const LabelSet& labels) {
  if (census.names.contains(value)) {
    const auto named =
        std::ranges::find(labels.names, folded_text(census.names.at(value)), folded_text);
    return named == labels.names.end() ? std::nullopt
                                       : std::optional(labels.values[named - labels.names.begin()]);
  }
  if (labels.position_of(value)) {
    return value;
  }
  const bool is_other_yes = labels.is_binary() && !labels.is_selection &&
                            census.regions.size() == 1 && (value == 1 || value == 255);
  return is_other_yes ? std::optional(labels.values.front()) : std::nullopt;
}

void settle_classes(Case& scan, const Census& census, const LabelSet& labels,
                    const LabelRules& rules) {
  auto& detail = scan.as<ScanDetail>();
  for (const auto& [value, facts] : census.regions) {
    const std::optional<std::int64_t> known = value_in_set(value, census, labels);
    if (!known && !labels.is_selection) {
      refuse_mask(scan,
                  fmt::format("it holds the label {}, which {} does not name ({}); {}",
                              census.names.contains(value) ? "'" + census.names.at(value) + "'"
                                                           : std::to_string(value),
                              rules.closed_by, fmt::join(labels.values, ", "),
                              "mend one of the two, or use --ignore-label or --classes"));
      return;
    }
    if (known != value) {
      detail.recoding[value] = known.value_or(0);
    }
    if (known) {
      detail.regions[*known] = facts;
      scan.classes.push_back(*labels.position_of(*known));
    }
  }
  const std::map<std::int64_t, std::int64_t> of_sharp = detail.recoding;
  for (const auto& [grey, sharp] : census.sharpened) {
    detail.recoding[grey] = of_sharp.contains(sharp) ? of_sharp.at(sharp) : sharp;
  }
  scan.label_checksum = checksum(fmt::format("{} {}", detail.recoding, labels.values));
}

LabelSet settle_objects(Study& study, std::vector<Census>& all, LabelSet labels) {
  labels.values = {1};
  labels.names = {kObjectName};
  const bool are_unnumbered =
      std::ranges::all_of(all, [](const Census& one) { return one.regions.size() < 2; });
  for_each_index(study.size(), [&](std::int64_t index) {
    Case& scan = study.cases[index];
    auto& detail = scan.as<ScanDetail>();
    detail.is_numbered_by_regions = are_unnumbered;
    detail.regions = are_unnumbered && !scan.fault
                         ? region_facts(read_truth(study, index, labels).labels)
                         : std::move(all[index].regions);
    detail.regions.erase(0);
    scan.classes.assign(detail.regions.empty() ? 0 : 1, 0);
  });
  if (are_unnumbered) {
    study.findings.push_back(
        {FindingKind::mask, Severity::warning,
         "no mask has more than one value, so each connected region is taken as an object"});
  }
  return labels;
}

}  // namespace

at::ScalarType label_type(const std::vector<std::int64_t>& values) {
  return std::ranges::all_of(values, [](std::int64_t value) { return value >= 0 && value <= 255; })
             ? at::kByte
             : at::kInt;
}

Mask read_case_mask(const Case& scan, const Path& file) {
  const ImageFacts& image = scan.facts();
  Mask mask =
      read_mask(file, image.readable ? std::optional(VoxelGrid{image.frames, image.height,
                                                               image.width, image.described.place})
                                     : std::nullopt);
  mask.labels = mask.labels.scalar_type() == at::kByte ? mask.labels : mask.labels.to(at::kInt);
  return mask;
}

LabelSet settle_labels(Study& study, const LabelRules& rules) {
  std::vector<Census> all(study.size());
  for_each_index(study.size(),
                 [&](std::int64_t index) { all[index] = take_census(study.cases[index], rules); });
  std::vector<std::string> blurred;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    all[index] = study[index].fault ? Census() : std::move(all[index]);
    if (!all[index].sharpened.empty()) {
      blurred.push_back(study[index].file(kMaskRole).string());
    }
  }
  if (!blurred.empty()) {
    study.findings.push_back(
        {FindingKind::mask, Severity::warning,
         fmt::format(
             "{} masks were blurred by resizing or by JPEG, and are cut at half their white: {}",
             blurred.size(), join_first(blurred, 3)),
         blurred});
  }

  LabelSet labels = rules.known;
  if (labels.are_instances) {
    labels = settle_objects(study, all, labels);
  } else {
    if (rules.closed_by.empty() && !labels.is_selection) {
      add_found_values(labels, study, all, rules);
    }
    add_named_regions(labels, all, rules);
    if (labels.values.empty()) {
      labels.add(1, "label 1");
    }
    for (std::int64_t index = 0; index < study.size(); ++index) {
      settle_classes(study.cases[index], all[index], labels, rules);
    }
  }
  study.classes = labels.names;
  return labels;
}

Truth read_truth(const Study& study, std::int64_t index, const LabelSet& labels) {
  const auto& detail = study[index].as<ScanDetail>();
  at::Tensor stored = study.image(index, kMaskRole).pixels.squeeze(3);
  stored = stored.scalar_type() == at::kByte ? stored : stored.to(at::kInt);
  Truth truth{stored};
  if (labels.ignored &&
      (stored.scalar_type() == at::kInt || label_type({*labels.ignored}) == at::kByte)) {
    truth.ignored = stored == *labels.ignored;
  }
  if (const ImageFacts& image = study[index].facts(); no_data_count(image) > 0) {
    const at::Tensor missing = study.image(index).missing.all(3);
    truth.ignored = truth.ignored.defined() ? truth.ignored | missing : missing;
  }
  if (!labels.are_instances) {
    truth.labels = relabelled(stored, detail.recoding, label_type(labels.values));
  }
  if (truth.ignored.defined()) {
    truth.labels = truth.labels.masked_fill(truth.ignored, 0);
  }
  if (detail.is_numbered_by_regions) {
    truth.labels = connected_regions(truth.labels != 0);
  }
  return truth;
}

}  // namespace fovea::segment
