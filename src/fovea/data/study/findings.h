#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/json.h"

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
};

/// An error stops training; a warning is printed at the start and beside the final score.
enum class Severity : std::uint8_t { warning, error };

struct Finding {
  FindingKind kind;
  Severity severity;
  /// Whole by itself: it names the file, the line and the cause.
  std::string message;
  std::vector<std::string> files;
};

/// What a look at the data found.
struct Audit {
  std::int64_t samples = 0;
  std::vector<Finding> findings;
};

/// Throws one InputError that lists every error, if there is any.
void require_no_errors(const std::vector<Finding>& findings);
/// One line per kind of warning: how many there are, and the first of them.
std::vector<std::string> summarize_warnings(const std::vector<Finding>& findings);
Json to_json(const std::vector<Finding>& findings);

}  // namespace fovea
