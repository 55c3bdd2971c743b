#include "fovea/tasks/classify/data/table_encoder.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/table/table.h"

namespace fovea::classify {
namespace {

constexpr std::size_t kMaxTextValues = 1000;

void fit_scaling(FeatureColumn& column, const std::vector<std::string>& cells) {
  std::vector<double> numbers(cells.size());
  std::ranges::transform(cells, numbers.begin(),
                         [](const std::string& cell) { return parse_real(cell).value_or(0); });
  if (numbers.empty()) {
    return;
  }
  const at::Tensor values = at::tensor(numbers, at::kDouble);
  column.mean = values.mean().item<double>();
  // The deviation of a constant column is rounding noise, and not always 0.
  if (!values.min().equal(values.max())) {
    column.deviation = values.std(/*unbiased=*/false).item<double>();
  }
}

void fit_text_values(FeatureColumn& column, const std::vector<std::string>& cells) {
  std::set<std::string> values;
  for (const std::string& cell : cells) {
    values.insert(folded_text(cell));
  }
  if (values.size() > kMaxTextValues) {
    throw InputError("--feature-column: '{}' has {} different texts, and the limit is {}",
                     column.name, values.size(), kMaxTextValues);
  }
  column.values.assign(values.begin(), values.end());
}

}  // namespace

std::int64_t TableEncoder::inputs() const {
  std::int64_t count = 0;
  for (const FeatureColumn& column : columns) {
    count += column.inputs();
  }
  return count;
}

std::vector<std::string> TableEncoder::names() const {
  std::vector<std::string> result(columns.size());
  std::ranges::transform(columns, result.begin(), &FeatureColumn::name);
  return result;
}

at::Tensor TableEncoder::encode(const Record& record) const {
  at::Tensor encoded = at::zeros({inputs()});
  float* input = encoded.mutable_data_ptr<float>();
  for (std::size_t index = 0; index < std::min(columns.size(), record.features.size()); ++index) {
    const FeatureColumn& column = columns[index];
    const std::string& cell = record.features[index];
    if (!cell.empty() && column.numeric) {
      const std::optional<double> number = parse_real(cell);
      *input = static_cast<float>((number.value_or(NAN) - column.mean) / column.deviation);
      if (!std::isfinite(*input)) {
        throw InputError("{}: found '{}' in the column '{}'; expected a number of ordinary size",
                         record.origin, cell, column.name);
      }
    } else if (!cell.empty()) {
      const auto found = std::ranges::find(column.values, folded_text(cell));
      if (found != column.values.end()) {
        input[found - column.values.begin()] = 1;
      }
    }
    input += column.inputs();
  }
  return encoded;
}

bool is_numeric_feature(const std::vector<Record>& records, std::size_t feature) {
  return std::ranges::all_of(records, [&](const Record& record) {
    return record.features.empty() || record.features[feature].empty() ||
           parse_real(record.features[feature]).has_value();
  });
}

TableEncoder fit_table_encoder(const std::vector<std::string>& names,
                               const std::vector<Record>& records,
                               const std::vector<std::int64_t>& training, bool scale) {
  TableEncoder encoder;
  for (std::size_t feature = 0; feature < names.size(); ++feature) {
    std::vector<std::string> cells;
    for (const std::int64_t index : training) {
      const std::vector<std::string>& features = records[index].features;
      if (!features.empty() && !features[feature].empty()) {
        cells.push_back(features[feature]);
      }
    }
    FeatureColumn column{.name = names[feature], .numeric = is_numeric_feature(records, feature)};
    if (!column.numeric) {
      fit_text_values(column, cells);
    } else if (scale) {
      fit_scaling(column, cells);
    }
    encoder.columns.push_back(std::move(column));
  }
  return encoder;
}

std::vector<Finding> encoding_faults(const TableEncoder& encoder,
                                     const std::vector<Record>& records) {
  std::vector<Finding> findings;
  for (const Record& record : records) {
    try {
      if (!record.features.empty()) {
        encoder.encode(record);
      }
    } catch (const InputError& fault) {
      findings.push_back({FindingKind::bad_label, Severity::error, fault.what(), {record.name}});
    }
  }
  return findings;
}

}  // namespace fovea::classify
