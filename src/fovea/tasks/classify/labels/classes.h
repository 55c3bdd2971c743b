#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// A name as a table gives it back. Names that differ only before this cannot be two classes.
std::string spelling_of(const std::string& name);

/// By code point, or by value when all are numbers; without repeats.
std::vector<std::string> sorted_names(std::vector<std::string> names);

/// `--classes`, which must have no empty or repeated name.
std::vector<std::string> given_classes(const std::vector<std::string>& given);
/// The one class list of a model: `--classes` if given, else a multi-label table's labels, else the
/// sorted names of the cases that are not held out.
std::vector<std::string> class_list(const Cases& cases, const LabelScheme& scheme);
bool are_head_ct_labels(const std::vector<std::string>& classes);

/// Several labels are sorted and joined by '+'.
std::string label_in_words(const Record& record);

/// Rewrites each label as `classes` spells it ("1.0" for "1", "yes" for "true", a class's index
/// for its name), and sets what a Case holds of its labels. One with any other label gets a fault.
Findings match_labels(Cases& cases, const std::vector<std::string>& classes,
                      const LabelScheme& scheme);

/// After match_labels(). An int64 class index; multi-label, float32 [classes] of 0, 1 and -1 for
/// unknown.
at::Tensor target_of(const Case& listed, std::int64_t classes, bool multi_label);
/// The same for several cases, stacked.
at::Tensor targets_of(const Study& study, const Indices& indices, bool multi_label);

/// The index of `name`. An unknown one is an InputError that starts with `option`.
std::int64_t class_index(const std::vector<std::string>& classes, const std::string& name,
                         const std::string& option);

/// One number per class from "NAME=NUMBER" entries; `fallback` holds those of the others.
std::vector<double> class_values(const std::vector<std::string>& classes,
                                 const std::vector<std::string>& entries,
                                 std::vector<double> fallback, const std::string& option);

/// `--class-weight`: 1 for each class by default, but 2 for "any" among the six labels of head CT,
/// as their usual metric has it.
std::vector<double> class_weights(const std::vector<std::string>& classes, bool multi_label,
                                  const std::vector<std::string>& entries = {});

}  // namespace fovea::classify
