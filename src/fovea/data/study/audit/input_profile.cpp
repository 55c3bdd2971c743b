#include "fovea/data/study/audit/input_profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/base/json/json_fields.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr double kHugeValue = std::numeric_limits<double>::max();

struct InputProfile {
  std::vector<std::string> depths;
  std::vector<std::string> modalities;
  bool coloured = false;
  double lowest = kHugeValue;
  double highest = -kHugeValue;
  /// Of one image that is not blank.
  double least_spread = kHugeValue;
  std::int64_t least_side = kMaxImageSide;
  std::int64_t longest_side = 0;
};

void visit(InputProfile& profile, const auto& field) {
  field("depths", profile.depths);
  field("modalities", profile.modalities);
  field("coloured", profile.coloured);
  field("lowest", profile.lowest);
  field("highest", profile.highest);
  field("least_spread", profile.least_spread);
  field("least_side", profile.least_side);
  field("longest_side", profile.longest_side);
}

std::string depth_of(const ImageFacts& facts) {
  return facts.type == at::kByte ? "8-bit" : facts.type == at::kUInt16 ? "16-bit" : "real";
}

std::string modality_of(const ImageFacts& facts) {
  return facts.dicom ? facts.dicom->modality : "";
}

void note_once(std::vector<std::string>& known, const std::string& value) {
  if (!value.empty() && std::ranges::count(known, value) == 0) {
    known.push_back(value);
  }
}

/// By aspect: what the image has, and what training had.
std::map<std::string, std::string> differences_from(const InputProfile& profile,
                                                    const ImageFacts& facts, bool size_matters) {
  std::map<std::string, std::string> found;
  if (std::ranges::count(profile.depths, depth_of(facts)) == 0) {
    found["depth"] =
        fmt::format("{} values, not {} ones", depth_of(facts), join(profile.depths, " or "));
  }
  const double margin = (profile.highest - profile.lowest) / 2;
  const bool is_faint = !facts.is_blank && profile.least_spread < kHugeValue &&
                        facts.maximum - facts.minimum < profile.least_spread / 8;
  if (facts.minimum < profile.lowest - margin || facts.maximum > profile.highest + margin ||
      is_faint) {
    found["range"] = fmt::format("values from {:.5g} to {:.5g}, not from {:.5g} to {:.5g}",
                                 facts.minimum, facts.maximum, profile.lowest, profile.highest);
  }
  if (const std::string modality = modality_of(facts);
      !profile.modalities.empty() && std::ranges::count(profile.modalities, modality) == 0) {
    found["modality"] = fmt::format("{}, not {}", modality.empty() ? "no DICOM modality" : modality,
                                    join(profile.modalities, " or "));
  }
  if (facts.coloured && !profile.coloured) {
    found["colour"] = "colour, not grey";
  }
  const std::int64_t side = std::max(facts.height, facts.width);
  if (size_matters && (side > 2 * profile.longest_side || 2 * side < profile.least_side)) {
    found["size"] = fmt::format("a longer side of {} pixels, not {} to {}", side,
                                profile.least_side, profile.longest_side);
  }
  return found;
}

}  // namespace

Json input_profile(const Study& study, const Indices& indices) {
  InputProfile profile;
  bool has_other_files = false;
  for (const std::int64_t index : indices) {
    const ImageFacts& facts = study[index].facts();
    note_once(profile.depths, depth_of(facts));
    note_once(profile.modalities, modality_of(facts));
    has_other_files = has_other_files || modality_of(facts).empty();
    profile.coloured = profile.coloured || facts.coloured;
    profile.lowest = std::min(profile.lowest, facts.minimum);
    profile.highest = std::max(profile.highest, facts.maximum);
    if (!facts.is_blank) {
      profile.least_spread = std::min(profile.least_spread, facts.maximum - facts.minimum);
    }
    profile.least_side = std::min(profile.least_side, std::max(facts.height, facts.width));
    profile.longest_side = std::max({profile.longest_side, facts.height, facts.width});
  }
  if (has_other_files) {
    profile.modalities.clear();
  }
  return fields_to_json(profile);
}

Findings unlike_profile(const Study& study, const Indices& indices, const Json& stored,
                        const std::string& model) {
  InputProfile profile;
  try {
    fields_from_json(profile, stored);
  } catch (const Json::exception& fault) {
    throw InputError("{}: the model's metadata are damaged ({})", model, fault.what());
  }
  const bool size_matters = study.reader().traits().size_matters;
  std::map<std::string, Finding> by_aspect;
  for (const std::int64_t index : indices) {
    const Case& one = study[index];
    for (const auto& [aspect, text] : differences_from(profile, one.facts(), size_matters)) {
      by_aspect
          .try_emplace(aspect, Finding{FindingKind::unlike_training, Severity::warning,
                                       fmt::format("{} has {}", one.name, text)})
          .first->second.files.push_back(one.name);
    }
  }
  Findings findings;
  for (auto& [aspect, finding] : by_aspect) {
    finding.message =
        fmt::format("{} of {} inputs differ in {} from the training data of {}: {}",
                    finding.files.size(), indices.size(), aspect, model, finding.message);
    findings.push_back(std::move(finding));
  }
  return findings;
}

StoredValues stored_values(const Json& stored) {
  if (stored.is_null()) {
    return {};
  }
  InputProfile profile;
  fields_from_json(profile, stored);
  StoredValues values{std::nullopt, !profile.modalities.empty()};
  for (const auto& [type, scale] :
       {std::pair(at::kByte, 255), {at::kUInt16, 65535}, {at::kFloat, 0}}) {
    if (profile.depths == std::vector{depth_of({.type = type})}) {
      values.full_scale = scale;
    }
  }
  return values;
}

}  // namespace fovea
