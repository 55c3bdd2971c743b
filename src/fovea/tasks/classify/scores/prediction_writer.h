#pragma once

#include <memory>
#include <string>

#include "fovea/tasks/classify/scores/rules.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

inline constexpr const char* kOutOfFoldName = "oof.csv";

void declare_format_option(OptionSet& options, std::string& format);

/// `predict` writes `--out`, and cross-validation oof.csv; for other purposes it is null.
/// `format` "wide": `image`, `prediction`, then a column per class. Several labels that are called
/// are joined by '|'. Chosen thresholds, `fold` and `truth` follow where they are known.
/// `format` "long": `ID` (`<image's stem>_<class>`) and `Label`, sorted by ID.
std::unique_ptr<PredictionWriter> table_writer(const Study& study, const Destination& destination,
                                               const ScoreRules& rules, const std::string& format);

/// The same with a number as the `prediction`.
std::unique_ptr<PredictionWriter> number_writer(const Study& study, const Destination& destination);

inline std::string threshold_header(bool multi_label, const std::string& label) {
  return multi_label ? "threshold_" + label : "threshold";
}

/// Throws InputError if `--out` is a folder.
void require_file_name(const Path& out);

}  // namespace fovea::classify
