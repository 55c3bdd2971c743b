#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// A column of numbers is one input, (value - mean) / deviation. A column of text has an input for
/// each value seen in training. A missing or new value gives zeros.
struct FeatureColumn {
  std::string name;
  bool numeric = true;
  double mean = 0;
  double deviation = 1;
  /// Sorted, as folded_text() gives them.
  std::vector<std::string> values;

  std::int64_t inputs() const { return numeric ? 1 : std::ssize(values); }
};

/// Turns Record::features into the inputs of a fusion model. Without columns there are none.
struct TableEncoder {
  std::vector<FeatureColumn> columns;

  std::int64_t inputs() const;
  std::vector<std::string> names() const;
  /// float32 [inputs()]; zeros for a record without features. Text where training had numbers is
  /// an InputError.
  at::Tensor encode(const Record& record) const;
};

/// Whether every cell of this feature is a number or missing.
bool is_numeric_feature(const std::vector<Record>& records, std::size_t feature);

/// Learns from the `training` records alone. Without `scale`, numbers pass as they are.
TableEncoder fit_table_encoder(const std::vector<std::string>& names,
                               const std::vector<Record>& records,
                               const std::vector<std::int64_t>& training, bool scale);

/// A `bad_label` error for each record that `encoder` refuses.
std::vector<Finding> encoding_faults(const TableEncoder& encoder,
                                     const std::vector<Record>& records);

}  // namespace fovea::classify
