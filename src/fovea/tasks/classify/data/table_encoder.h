#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// A column of numbers is one input, a z-score. A column of text has an input for each value that
/// was common in training. A missing or other value gives zeros.
struct FeatureColumn {
  std::string name;
  bool numeric = true;
  double mean = 0;
  double standard_deviation = 1;
  /// Sorted, as folded_text() gives them.
  std::vector<std::string> values;

  std::int64_t inputs() const { return numeric ? 1 : std::ssize(values); }
};

/// Turns Record::features into the inputs of a fusion model. Without columns there are none.
struct TableEncoder {
  std::vector<FeatureColumn> columns;

  std::int64_t inputs() const;
  std::vector<std::string> names() const;
  /// float32 [inputs()]; zeros for a case without features. Text where training had numbers is
  /// an InputError.
  at::Tensor encode(const Case& listed) const;
};

/// Whether every cell of this feature is a number or missing.
bool is_numeric_feature(const Cases& cases, std::size_t feature);

/// Each field is explained by its option's help.
struct EncoderOptions {
  bool raw_features = false;
  std::int64_t text_groups = 5;
};

/// Learns from the `training` cases alone. `findings` hears of the text that is too rare to keep.
TableEncoder fit_table_encoder(const std::vector<std::string>& names, const Cases& cases,
                               const Indices& training, const EncoderOptions& options,
                               Findings& findings);
/// Empties each text that is too rare among `training`. Its input stays, and is always zero.
void forget_rare_text(TableEncoder& encoder, const Cases& cases, const Indices& training,
                      const EncoderOptions& options);

/// A `bad_label` error for each of those cases that `encoder` refuses.
Findings encoding_faults(const TableEncoder& encoder, const Cases& cases, const Indices& indices);

}  // namespace fovea::classify
