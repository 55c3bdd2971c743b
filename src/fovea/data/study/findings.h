#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/json/json.h"

namespace fovea {

enum class FindingKind : std::uint8_t {
  missing,
  unreadable,
  duplicate,
  near_duplicate,
  label_conflict,
  split_leak,
  feature_leak,
  rare_class,
  bad_label,
  /// Files or rows that take no part.
  left_out,
  mask,
  /// The data do not suit the options or the model.
  unsuited,
  unlike_training,
  no_gain,
  /// A model of several inputs does as well without one of them.
  ignored_input,
  /// Empty cells in a column that a model reads.
  missing_value,
};

/// An error stops the command; a warning is printed at the start and beside the final score.
enum class Severity : std::uint8_t { warning, error };

struct Finding {
  FindingKind kind;
  Severity severity;
  /// Whole by itself: it names the file, the line and the cause.
  std::string message;
  std::vector<std::string> files;
  /// The likely cause where many findings read like this one. Empty: the usual one of its kind.
  std::string likely_cause;
};

using Findings = std::vector<Finding>;

void append(Findings& findings, const Findings& more);
bool has_errors(const Findings& findings);

/// Throws one InputError that lists the errors, if there is any.
void require_no_errors(const Findings& findings);

/// "error (missing): ...", errors first. Many that differ only in names and numbers make one line.
std::vector<std::string> summarize_findings(const Findings& findings);
/// One line per kind of warning: how many there are, and the first of them.
std::vector<std::string> summarize_warnings(const Findings& findings);

Json to_json(const Findings& findings);
Findings findings_from_json(const Json& list);

}  // namespace fovea
