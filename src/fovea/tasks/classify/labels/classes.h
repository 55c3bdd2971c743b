#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// By code point, or by value when all are numbers; without repeats.
std::vector<std::string> sorted_names(std::vector<std::string> names);

/// The one class list of a model: `given` (`--classes`) if any, else a multi-label table's labels,
/// else the sorted names in the training records.
std::vector<std::string> class_list(const Catalog& catalog, const std::vector<std::string>& given);

/// Rewrites each label as `classes` spells it: "1.0" for "1", "yes" for "true", a class's index
/// for its name. A record with any other label is left out, with a `bad_label` finding.
void match_labels(Catalog& catalog, const std::vector<std::string>& classes);

/// After match_labels(). int64 [N] of class indices; for a multi-label catalog float32 [N, C] of
/// 0, 1 and -1 for unknown.
at::Tensor encode_labels(const Catalog& catalog, const std::vector<std::string>& classes);

/// The index of `name`. An unknown one is an InputError that starts with `option`.
std::int64_t class_index(const std::vector<std::string>& classes, const std::string& name,
                         const std::string& option);

/// One number per class from "NAME=NUMBER" entries; `fallback` holds those of the others.
std::vector<double> class_values(const std::vector<std::string>& classes,
                                 const std::vector<std::string>& entries,
                                 std::vector<double> fallback, const std::string& option);

/// `--class-weight`: 1 for each class by default, but 2 for the multi-label class "any".
std::vector<double> class_weights(const std::vector<std::string>& classes, bool multi_label,
                                  const std::vector<std::string>& entries = {});

}  // namespace fovea::classify
