#include "fovea/data/study/findings.h"

#include <array>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text.h"

namespace fovea {
namespace {

const char* finding_kind_name(FindingKind kind) {
  constexpr std::array names = {"missing",         "unreadable", "duplicate",    "near_duplicate",
                                "label_conflict",  "split_leak", "feature_leak", "rare_class",
                                "bad_label",       "left_out",   "mask",         "unsuited",
                                "unlike_training", "no_gain"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace

void require_no_errors(const std::vector<Finding>& findings) {
  std::vector<std::string> errors;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::error) {
      errors.push_back(finding.message);
    }
  }
  if (errors.size() == 1) {
    throw InputError(errors.front());
  }
  if (!errors.empty()) {
    throw InputError("the data have {} faults:\n  {}", errors.size(), join(errors, "\n  "));
  }
}

std::vector<std::string> summarize_warnings(const std::vector<Finding>& findings) {
  std::map<FindingKind, std::vector<const Finding*>> by_kind;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::warning) {
      by_kind[finding.kind].push_back(&finding);
    }
  }
  std::vector<std::string> lines;
  lines.reserve(by_kind.size());
  for (const auto& [kind, all] : by_kind) {
    const std::string rest =
        all.size() > 1 ? fmt::format(" (and {} more; `fovea check` lists them)", all.size() - 1)
                       : "";
    lines.push_back(fmt::format("{}: {}{}", finding_kind_name(kind), all.front()->message, rest));
  }
  return lines;
}

Json to_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", finding_kind_name(finding.kind)},
                    {"severity", finding.severity == Severity::error ? "error" : "warning"},
                    {"message", finding.message},
                    {"files", finding.files}});
  }
  return list;
}

}  // namespace fovea
