#pragma once

#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// Whether a column of labels holds a quantity, and not the numbers of classes.
bool holds_quantity(const Table& table, std::size_t column);

/// In place of match_labels(): sets each Record::number, and gives the study one class, which has
/// the quantity's name.
void read_numbers(Study& study, const LabelScheme& scheme);

}  // namespace fovea::classify
