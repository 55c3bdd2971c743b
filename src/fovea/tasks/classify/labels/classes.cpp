#include "fovea/tasks/classify/labels/classes.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/table/table.h"

namespace fovea::classify {
namespace {

constexpr std::size_t kMaxClasses = 50'000;

bool is_finite_number(const std::string& name) {
  const std::optional<double> number = parse_real(name);
  return number && std::isfinite(*number);
}

bool are_booleans(const std::vector<std::string>& names) {
  return std::ranges::all_of(
      names, [](const std::string& name) { return parse_boolean(name).has_value(); });
}

/// Of the spellings of one label, the most common stands for all.
std::vector<std::string> usual_spellings(const std::map<std::string, std::int64_t>& counts) {
  const bool booleans = std::ranges::all_of(
      counts, [](const auto& entry) { return parse_boolean(entry.first).has_value(); });
  std::map<std::string, std::string> usual;
  for (const auto& [name, count] : counts) {
    const std::string key =
        booleans ? (parse_boolean(name) == true ? "1" : "0") : folded_text(name);
    std::string& chosen = usual.try_emplace(key, name).first->second;
    chosen = count > counts.at(chosen) ? name : chosen;
  }
  std::vector<std::string> names;
  names.reserve(usual.size());
  for (const auto& [key, name] : usual) {
    names.push_back(name);
  }
  // In the order of their keys, no comes before yes in any spelling.
  return booleans ? names : sorted_names(names);
}

struct LabelMatch {
  /// Empty if no class fits.
  std::string name;
  /// It fits only if letter case and spaces are set aside.
  bool loosely = false;
};

LabelMatch match_label(const std::string& label, const std::vector<std::string>& classes) {
  const auto only = [&](const auto& fits) {
    return std::ranges::count_if(classes, fits) == 1 ? *std::ranges::find_if(classes, fits) : "";
  };
  if (std::ranges::count(classes, label) > 0) {
    return {label};
  }
  const std::optional<double> number = parse_real(label);
  if (std::string name = only([&](const auto& c) { return number && parse_real(c) == number; });
      !name.empty()) {
    return {name};
  }
  if (classes.size() == 2 && are_booleans(classes) && parse_boolean(label)) {
    return {only([&](const auto& c) { return parse_boolean(c) == parse_boolean(label); })};
  }
  const std::optional<std::int64_t> index = parse_integer(label);
  if (index && *index >= 0 && *index < std::ssize(classes) &&
      std::ranges::none_of(classes, is_finite_number)) {
    return {classes[*index]};
  }
  return {only([&](const auto& c) { return folded_text(c) == folded_text(label); }), true};
}

struct OddLabel {
  LabelMatch match;
  std::vector<std::string> origins;
  std::vector<std::string> files;
};

Finding odd_label_finding(const std::string& label, const OddLabel& odd,
                          const std::vector<std::string>& classes) {
  Finding finding{FindingKind::bad_label, Severity::error, "", odd.files};
  if (odd.match.name.empty()) {
    finding.message =
        fmt::format("is not one of {}{}", join_first(classes, 20), suggestion(label, classes));
  } else {
    finding.severity = Severity::warning;
    finding.message = fmt::format(
        "is read as '{}', which differs only in case or spaces; --classes with both keeps them "
        "apart",
        odd.match.name);
  }
  finding.message = fmt::format("{}: label '{}' {}", odd.origins.front(), label, finding.message);
  if (odd.origins.size() > 1) {
    finding.message +=
        fmt::format(" (also at {})", join_first({odd.origins.begin() + 1, odd.origins.end()}, 20));
  }
  return finding;
}

}  // namespace

std::vector<std::string> sorted_names(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  if (std::ranges::all_of(names, is_finite_number)) {
    std::ranges::stable_sort(names, {}, [](const std::string& name) { return parse_real(name); });
  }
  return names;
}

std::vector<std::string> class_list(const Catalog& catalog, const std::vector<std::string>& given) {
  if (sorted_names(given).size() != given.size() || std::ranges::count(given, "") > 0) {
    throw InputError("--classes: '{}' has an empty or repeated name", join(given, ","));
  }
  if (!given.empty()) {
    return given;
  }
  if (!catalog.declared_labels.empty()) {
    return catalog.declared_labels;
  }
  std::map<std::string, std::int64_t> counts;
  for (const Record& record : catalog.records) {
    if (record.subset.value_or(Subset::train) == Subset::train) {
      for (const std::string& label : record.labels) {
        ++counts[label];
      }
    }
  }
  if (counts.size() > kMaxClasses) {
    throw InputError("the labels have {} different names, and the limit is {}; is '{}' the column?",
                     counts.size(), kMaxClasses, join(catalog.columns.label_columns, ", "));
  }
  return usual_spellings(counts);
}

void match_labels(Catalog& catalog, const std::vector<std::string>& classes) {
  std::map<std::string, OddLabel> seen;
  const auto look_up = [&](const std::string& label) -> OddLabel& {
    const auto [entry, is_new] = seen.try_emplace(label);
    if (is_new) {
      entry->second.match = match_label(label, classes);
    }
    return entry->second;
  };
  for (Record& record : catalog.records) {
    for (std::string& label : record.labels) {
      OddLabel& odd = look_up(label);
      if (odd.match.loosely) {
        odd.origins.push_back(record.origin);
        odd.files.push_back(record.name);
      }
      label = odd.match.name;
    }
    for (std::string& label : record.unknown_labels) {
      label = look_up(label).match.name;
    }
  }
  for (std::string& label : catalog.declared_labels) {
    label = look_up(label).match.name;
  }
  std::erase_if(catalog.records,
                [](const Record& record) { return std::ranges::count(record.labels, "") > 0; });
  for (const auto& [label, odd] : seen) {
    if (!odd.origins.empty()) {
      catalog.findings.push_back(odd_label_finding(label, odd, classes));
    }
  }
}

at::Tensor encode_labels(const Catalog& catalog, const std::vector<std::string>& classes) {
  std::map<std::string, std::int64_t> indices;
  for (const std::string& name : classes) {
    indices.emplace(name, indices.size());
  }
  if (!catalog.multi_label) {
    std::vector<std::int64_t> targets;
    targets.reserve(catalog.records.size());
    for (const Record& record : catalog.records) {
      targets.push_back(indices.at(record.labels.front()));
    }
    return at::tensor(targets, at::kLong);
  }

  at::Tensor targets = at::zeros({std::ssize(catalog.records), std::ssize(classes)});
  for (const auto& [name, index] : indices) {
    const std::vector<std::string>& declared = catalog.declared_labels;
    if (!declared.empty() && std::ranges::count(declared, name) == 0) {
      targets.select(1, index).fill_(-1);
    }
  }
  auto target = targets.accessor<float, 2>();
  for (std::int64_t row = 0; row < target.size(0); ++row) {
    const Record& record = catalog.records[row];
    for (const std::string& name : record.all_unknown ? classes : record.unknown_labels) {
      if (indices.contains(name)) {
        target[row][indices[name]] = -1;
      }
    }
    for (const std::string& name : record.labels) {
      target[row][indices.at(name)] = 1;
    }
  }
  return targets;
}

std::int64_t class_index(const std::vector<std::string>& classes, const std::string& name,
                         const std::string& option) {
  const auto found = std::ranges::find(classes, match_label(name, classes).name);
  if (found == classes.end()) {
    throw InputError("{}: '{}' is not one of {}{}", option, name, join_first(classes, 20),
                     suggestion(name, classes));
  }
  return found - classes.begin();
}

std::vector<double> class_values(const std::vector<std::string>& classes,
                                 const std::vector<std::string>& entries,
                                 std::vector<double> fallback, const std::string& option) {
  for (const std::string& entry : entries) {
    const std::size_t equals = entry.rfind('=');
    const double value =
        equals == std::string::npos ? -1 : parse_real(trim(entry.substr(equals + 1))).value_or(-1);
    if (!(value >= 0 && value <= 1e4)) {
      throw InputError("{}: '{}' is not CLASS=NUMBER, with a number from 0 to 10000", option,
                       entry);
    }
    fallback[class_index(classes, trim(entry.substr(0, equals)), option)] = value;
  }
  return fallback;
}

std::vector<double> class_weights(const std::vector<std::string>& classes, bool multi_label,
                                  const std::vector<std::string>& entries) {
  std::vector<double> weights(classes.size());
  std::ranges::transform(classes, weights.begin(), [&](const std::string& name) {
    return multi_label && name == "any" ? 2.0 : 1.0;
  });
  return class_values(classes, entries, weights, "--class-weight");
}

}  // namespace fovea::classify
