#include "fovea/data/study/findings.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::array<std::string_view, 16> kFindingKindNames = {
    "missing",         "unreadable", "duplicate",     "near_duplicate",
    "label_conflict",  "split_leak", "feature_leak",  "rare_class",
    "bad_label",       "left_out",   "mask",          "unsuited",
    "unlike_training", "no_gain",    "ignored_input", "missing_value"};
/// Up to this many alike are each worth reading.
constexpr std::size_t kMostListedAlike = 10;
constexpr std::size_t kMostListedErrors = 50;

std::string_view finding_kind_name(FindingKind kind) {
  return kFindingKindNames.at(static_cast<std::size_t>(kind));
}

std::string_view severity_name(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

/// The words of a message that are neither names nor numbers.
std::string message_pattern(const Finding& finding) {
  std::string text = finding.message;
  for (std::size_t file = 0; file < std::min<std::size_t>(finding.files.size(), 4); ++file) {
    const std::string& name = finding.files[file];
    for (std::size_t at = 0; !name.empty() && (at = text.find(name, at)) != std::string::npos;) {
      text.replace(at++, name.size(), "/");
    }
  }
  std::string pattern;
  bool is_quoted = false;
  for (const std::string& word : split(text, ' ')) {
    is_quoted = is_quoted || word.starts_with('\'');
    if (!is_quoted && word.find_first_of("0123456789/_.(") == std::string::npos) {
      pattern += word + ' ';
    }
    is_quoted = is_quoted && word.find('\'', 1) == std::string::npos;
  }
  return pattern;
}

std::string_view likely_cause_of(const Finding& finding) {
  if (!finding.likely_cause.empty() || finding.severity == Severity::warning) {
    return finding.likely_cause;
  }
  switch (finding.kind) {
    case FindingKind::missing:
      return "the files lie in another folder, or are named in another way";
    case FindingKind::unreadable:
      return "the files are of another kind than the task reads, or were not copied whole";
    case FindingKind::bad_label:
      return "the labels are in another format or column than the one that was read";
    default:
      return "";
  }
}

std::vector<std::string> merged_messages(const Findings& findings, Severity severity, bool tagged) {
  std::map<std::tuple<FindingKind, std::string>, std::size_t> numbers;
  std::vector<std::vector<const Finding*>> alike;
  for (const Finding& finding : findings) {
    if (finding.severity == severity) {
      const auto [entry, is_new] =
          numbers.try_emplace({finding.kind, message_pattern(finding)}, alike.size());
      (is_new ? alike.emplace_back() : alike[entry->second]).push_back(&finding);
    }
  }
  std::vector<std::string> lines;
  for (const std::vector<const Finding*>& all : alike) {
    const Finding& first = *all.front();
    const std::string tag =
        tagged ? fmt::format("{} ({}): ", severity_name(severity), finding_kind_name(first.kind))
               : "";
    if (all.size() <= kMostListedAlike) {
      for (const Finding* finding : all) {
        lines.push_back(tag + finding->message);
      }
      continue;
    }
    const std::string_view cause = likely_cause_of(first);
    lines.push_back(fmt::format("{}{} like this, which `fovea check --json` lists: {}{}{}", tag,
                                all.size(), first.message, cause.empty() ? "" : ". Most likely ",
                                cause));
  }
  return lines;
}

}  // namespace

void append(Findings& findings, const Findings& more) {
  findings.insert(findings.end(), more.begin(), more.end());
}

bool has_errors(const Findings& findings) {
  return std::ranges::count(findings, Severity::error, &Finding::severity) > 0;
}

void require_no_errors(const Findings& findings) {
  std::vector<std::string> lines = merged_messages(findings, Severity::error, false);
  if (lines.size() == 1) {
    throw InputError(lines.front());
  }
  if (lines.size() > kMostListedErrors) {
    lines.resize(kMostListedErrors);
    lines.emplace_back("and more, which `fovea check` lists");
  }
  if (!lines.empty()) {
    throw InputError("the data have {} faults:\n  {}",
                     std::ranges::count(findings, Severity::error, &Finding::severity),
                     join(lines, "\n  "));
  }
}

std::vector<std::string> summarize_findings(const Findings& findings) {
  std::vector<std::string> lines = merged_messages(findings, Severity::error, true);
  std::ranges::move(merged_messages(findings, Severity::warning, true), std::back_inserter(lines));
  return lines;
}

std::vector<std::string> summarize_warnings(const Findings& findings) {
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
        all.size() > 1 ? fmt::format(" (and {} more; --json lists them)", all.size() - 1) : "";
    lines.push_back(fmt::format("{}: {}{}", finding_kind_name(kind), all.front()->message, rest));
  }
  return lines;
}

Json to_json(const Findings& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", finding_kind_name(finding.kind)},
                    {"severity", severity_name(finding.severity)},
                    {"message", finding.message},
                    {"files", finding.files}});
    if (!finding.likely_cause.empty()) {
      list.back()["likely_cause"] = finding.likely_cause;
    }
  }
  return list;
}

Findings findings_from_json(const Json& list) {
  Findings findings;
  for (const Json& entry : list) {
    const auto name = entry.at("kind").get<std::string>();
    const auto* kind = std::ranges::find(kFindingKindNames, name);
    if (kind == kFindingKindNames.end()) {
      throw InputError("'{}' is no kind of finding; use a newer Fovea", name);
    }
    findings.push_back({static_cast<FindingKind>(kind - kFindingKindNames.begin()),
                        entry.at("severity") == "error" ? Severity::error : Severity::warning,
                        entry.at("message"), entry.at("files"), entry.value("likely_cause", "")});
  }
  return findings;
}

}  // namespace fovea
