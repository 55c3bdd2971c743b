#include "fovea/tasks/classify/labels/classes.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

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

/// Where `names` has one spelling for several folders that have cases, each is a class after all.
std::vector<std::string> with_class_folders(const std::vector<std::string>& names,
                                            const std::map<std::string, std::int64_t>& counts,
                                            const std::vector<std::string>& folders) {
  std::map<std::string, std::string> by_spelling;
  for (const std::string& folder : folders) {
    if (counts.contains(folder)) {
      by_spelling.try_emplace(spelling_of(folder), folder);
    }
  }
  if (by_spelling.size() <= names.size()) {
    return names;
  }
  std::vector<std::string> all;
  for (const auto& [spelling, folder] : by_spelling) {
    all.push_back(folder);
  }
  return sorted_names(all);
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
  /// Of the class that it matches.
  std::int64_t index = -1;
  std::vector<std::string> origins;
  std::vector<std::string> files;
};

Finding loose_label_finding(const std::string& label, const OddLabel& odd) {
  std::string message = fmt::format(
      "{}: label '{}' is read as '{}', which differs only in case or spaces; --classes with both "
      "keeps them apart",
      odd.origins.front(), label, odd.match.name);
  if (odd.origins.size() > 1) {
    message +=
        fmt::format(" (also at {})", join_first({odd.origins.begin() + 1, odd.origins.end()}, 20));
  }
  return {FindingKind::bad_label, Severity::warning, message, odd.files};
}

/// Matches each different label once.
class LabelMatcher {
 public:
  LabelMatcher(const std::vector<std::string>& classes, const LabelScheme& scheme)
      : classes_(classes) {
    for (std::int64_t index = 0; index < std::ssize(classes); ++index) {
      seen_.try_emplace(classes[index], OddLabel{{classes[index]}, index});
    }
    std::set<std::int64_t> declared;
    for (const std::string& label : scheme.declared_labels) {
      declared.insert(look_up(label).index);
    }
    for (std::int64_t index = 0; index < std::ssize(classes) && !declared.empty(); ++index) {
      if (!declared.contains(index)) {
        undeclared_.push_back(index);
      }
    }
  }

  void match(Case& listed) {
    auto& record = listed.as<Record>();
    listed.classes.clear();
    for (std::string& label : record.labels) {
      OddLabel& odd = look_up(label);
      if (odd.index < 0) {
        listed.fault =
            Finding{FindingKind::bad_label,
                    Severity::error,
                    fmt::format("{}: label '{}' is not one of {}{}", origin_of(listed), label,
                                join_first(classes_, 20), suggestion(label, classes_)),
                    {listed.name}};
        return;
      }
      if (odd.match.loosely) {
        odd.origins.push_back(origin_of(listed));
        odd.files.push_back(listed.name);
      }
      label = odd.match.name;
      listed.classes.push_back(odd.index);
    }
    match_unknown(record);
    listed.label = label_in_words(record);
    listed.label_checksum =
        checksum(fmt::format("{}\n{}\n{}", fmt::join(record.unknown_classes, ","),
                             join(record.features, "\t"), record.weight));
  }

  Findings findings() const {
    Findings findings;
    for (const auto& [label, odd] : seen_) {
      if (!odd.origins.empty()) {
        findings.push_back(loose_label_finding(label, odd));
      }
    }
    return findings;
  }

 private:
  OddLabel& look_up(const std::string& label) {
    const auto [entry, is_new] = seen_.try_emplace(label);
    OddLabel& odd = entry->second;
    if (is_new) {
      odd.match = match_label(label, classes_);
      if (!odd.match.name.empty()) {
        odd.index = std::ranges::find(classes_, odd.match.name) - classes_.begin();
      }
    }
    return odd;
  }

  void match_unknown(Record& record) {
    record.unknown_classes = undeclared_;
    for (std::string& label : record.unknown_labels) {
      const OddLabel& odd = look_up(label);
      label = odd.match.name;
      if (odd.index >= 0) {
        record.unknown_classes.push_back(odd.index);
      }
    }
    if (record.all_unknown) {
      record.unknown_classes.resize(classes_.size());
      std::iota(record.unknown_classes.begin(), record.unknown_classes.end(), 0);
    }
  }

  const std::vector<std::string>& classes_;
  std::map<std::string, OddLabel> seen_;
  /// The classes for which the table has no column or rows.
  std::vector<std::int64_t> undeclared_;
};

/// `row` holds zeros.
void fill_label_row(const Case& listed, float* row) {
  for (const std::int64_t index : record_of(listed).unknown_classes) {
    row[index] = -1;
  }
  for (const std::int64_t index : listed.classes) {
    row[index] = 1;
  }
}

}  // namespace

std::string spelling_of(const std::string& name) {
  return compose_accents(trim_blanks(escaped_text(name)));
}

std::vector<std::string> sorted_names(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  if (std::ranges::all_of(names, is_finite_number)) {
    std::ranges::stable_sort(names, {}, [](const std::string& name) { return parse_real(name); });
  }
  return names;
}

std::vector<std::string> given_classes(const std::vector<std::string>& given) {
  if (sorted_names(given).size() != given.size() || std::ranges::count(given, "") > 0) {
    throw InputError("--classes: '{}' has an empty or repeated name", join(given, ","));
  }
  return given;
}

std::vector<std::string> class_list(const Cases& cases, const LabelScheme& scheme) {
  if (!scheme.columns.classes.empty()) {
    return given_classes(scheme.columns.classes);
  }
  if (!scheme.declared_labels.empty()) {
    return scheme.declared_labels;
  }
  std::map<std::string, std::int64_t> counts;
  for (const Case& listed : cases) {
    if (!listed.fault && !record_of(listed).is_held_out) {
      for (const std::string& label : record_of(listed).labels) {
        ++counts[label];
      }
    }
  }
  if (counts.size() > kMaxClasses) {
    throw InputError("the labels have {} different names, and the limit is {}; is '{}' the column?",
                     counts.size(), kMaxClasses, join(scheme.columns.label_columns, ", "));
  }
  return with_class_folders(usual_spellings(counts), counts, scheme.class_folders);
}

bool are_head_ct_labels(const std::vector<std::string>& classes) {
  return std::ranges::is_permutation(classes, head_ct_labels());
}

std::string label_in_words(const Record& record) {
  return record.labels.empty() ? "none" : join(sorted_names(record.labels), "+");
}

Findings match_labels(Cases& cases, const std::vector<std::string>& classes,
                      const LabelScheme& scheme) {
  LabelMatcher matcher(classes, scheme);
  for (Case& listed : cases) {
    if (!listed.fault) {
      matcher.match(listed);
    }
  }
  return matcher.findings();
}

at::Tensor target_of(const Case& listed, std::int64_t classes, bool multi_label) {
  if (!multi_label) {
    return at::scalar_tensor(listed.classes.front(), at::kLong);
  }
  at::Tensor target = at::zeros({classes});
  fill_label_row(listed, target.mutable_data_ptr<float>());
  return target;
}

at::Tensor targets_of(const Study& study, const Indices& indices, bool multi_label) {
  if (!multi_label) {
    std::vector<std::int64_t> targets(indices.size());
    std::ranges::transform(indices, targets.begin(),
                           [&](std::int64_t index) { return study[index].classes.front(); });
    return at::tensor(targets, at::kLong);
  }
  const std::int64_t classes = std::ssize(study.classes);
  at::Tensor targets = at::zeros({std::ssize(indices), classes});
  for (std::int64_t row = 0; row < std::ssize(indices); ++row) {
    fill_label_row(study[indices[row]], targets.mutable_data_ptr<float>() + row * classes);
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
  const bool head_ct = multi_label && are_head_ct_labels(classes);
  std::vector<double> weights(classes.size());
  std::ranges::transform(classes, weights.begin(), [&](const std::string& name) {
    return head_ct && name == "any" ? 2.0 : 1.0;
  });
  return class_values(classes, entries, weights, "--class-weight");
}

}  // namespace fovea::classify
