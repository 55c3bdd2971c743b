#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "fovea/base/json/json.h"
#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// A column of numbers is one input, a z-score. A column of text has an input for each value that
/// was common in training. A missing or other value gives zeros, unless it has a mark.
struct FeatureColumn {
  std::string name;
  bool numeric = true;
  double mean = 0;
  double standard_deviation = 1;
  /// Sorted, as folded_text() gives them.
  std::vector<std::string> values;
  /// Whether a number has a second input, which is 1 where it is missing.
  bool marks_missing = false;
  /// Whether text has a last input, which is 1 for any text but those of `values`.
  bool marks_rare = false;
  /// What divides several texts in a cell, as in "redness&pain"; or empty.
  std::string separator;

  /// A cell's texts, as folded_text() gives them.
  std::set<std::string> texts_of(const std::string& cell) const;
  /// What each of its inputs is, for one who must compute them.
  std::vector<Json> described_inputs() const;

  std::int64_t inputs() const {
    return numeric ? (marks_missing ? 2 : 1) : std::ssize(values) + (marks_rare ? 1 : 0);
  }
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
  /// No option: whether columns may have marks and a separator, which HTNet's inputs have not.
  bool is_detailed = false;
};

/// Learns from the `training` cases alone. `findings` hears of the text that is too rare to keep.
TableEncoder fit_table_encoder(const std::vector<std::string>& names, const Cases& cases,
                               const Indices& training, const EncoderOptions& options,
                               Findings& findings);
/// Empties each text that is too rare among `training`. Its input stays, and is always zero.
void forget_rare_text(TableEncoder& encoder, const Cases& cases, const Indices& training,
                      const EncoderOptions& options);

/// How many of those cases lack each column, where any does.
Json missing_cells(const TableEncoder& encoder, const Cases& cases, const Indices& indices);
/// The same in words, with what the model gets in their place.
Findings missing_cell_findings(const TableEncoder& encoder, const Cases& cases,
                               const Indices& indices);

/// A `bad_label` error for each of those cases that `encoder` refuses.
Findings encoding_faults(const TableEncoder& encoder, const Cases& cases, const Indices& indices);

}  // namespace fovea::classify
