#include "fovea/tasks/classify/data/table_encoder.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"

namespace fovea::classify {
namespace {

constexpr std::size_t kMaxTextValues = 1000;

std::int64_t count_missing(const Cases& cases, const Indices& indices, std::size_t feature) {
  return std::ranges::count_if(indices, [&](std::int64_t index) {
    const std::vector<std::string>& cells = record_of(cases[index]).features;
    return !cells.empty() && cells[feature].empty();
  });
}

void fit_scaling(FeatureColumn& column, const Cases& cases, const Indices& training,
                 std::size_t feature) {
  std::vector<double> numbers;
  for (const std::int64_t index : training) {
    const std::vector<std::string>& cells = record_of(cases[index]).features;
    if (!cells.empty() && !cells[feature].empty()) {
      numbers.push_back(parse_real(cells[feature]).value_or(0));
    }
  }
  if (numbers.empty()) {
    return;
  }
  const at::Tensor values = at::tensor(numbers, at::kDouble);
  column.mean = values.mean().item<double>();
  // The standard deviation of a constant column is rounding noise, and not always 0.
  if (!values.min().equal(values.max())) {
    column.standard_deviation = values.std(/*unbiased=*/false).item<double>();
  }
}

/// A mark that divides some cell into texts of which one also fills a cell by itself.
std::string find_separator(const Cases& cases, const Indices& training, std::size_t feature) {
  std::set<std::string> cells;
  for (const std::int64_t index : training) {
    if (const std::vector<std::string>& own = record_of(cases[index]).features; !own.empty()) {
      cells.insert(folded_text(own[feature]));
    }
  }
  for (const char* separator : {"&", ";", "|", ","}) {
    const FeatureColumn column{.separator = separator};
    for (const std::string& cell : cells) {
      const std::set<std::string> texts = column.texts_of(cell);
      if (texts.size() > 1 && std::ranges::any_of(texts, [&](const std::string& text) {
            return cells.contains(text);
          })) {
        return separator;
      }
    }
  }
  return "";
}

/// The groups that have each text of a feature.
std::map<std::string, std::set<std::int64_t>> groups_by_text(const FeatureColumn& column,
                                                             const Cases& cases,
                                                             const Indices& training,
                                                             std::size_t feature) {
  std::map<std::string, std::set<std::int64_t>> groups;
  for (const std::int64_t index : training) {
    const std::vector<std::string>& cells = record_of(cases[index]).features;
    for (const std::string& text : column.texts_of(cells.empty() ? "" : cells[feature])) {
      groups[text].insert(cases[index].group);
    }
  }
  return groups;
}

void fit_text_values(FeatureColumn& column,
                     const std::map<std::string, std::set<std::int64_t>>& texts,
                     const EncoderOptions& options, Findings& findings) {
  const std::int64_t fewest_groups = options.text_groups;
  for (const auto& [text, groups] : texts) {
    if (std::ssize(groups) >= fewest_groups) {
      column.values.push_back(text);
    }
  }
  if (column.values.size() > kMaxTextValues) {
    throw InputError("--feature-column: '{}' has {} different texts, and the limit is {}",
                     column.name, column.values.size(), kMaxTextValues);
  }
  if (column.values.size() < texts.size()) {
    column.marks_rare = options.is_detailed;
    findings.push_back(
        {FindingKind::left_out,
         Severity::warning,
         fmt::format(
             "the column '{}': {} of its {} texts occur in fewer than {} training groups, and "
             "count as {}, so that the model file tells of nobody",
             column.name, texts.size() - column.values.size(), texts.size(), fewest_groups,
             column.marks_rare ? "one" : "missing"),
         {}});
  }
}

}  // namespace

std::set<std::string> FeatureColumn::texts_of(const std::string& cell) const {
  std::set<std::string> texts;
  for (const std::string& part :
       separator.empty() ? std::vector{cell} : split(cell, separator.front())) {
    texts.insert(folded_text(trim(part)));
  }
  texts.erase("");
  return texts;
}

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

at::Tensor TableEncoder::encode(const Case& listed) const {
  const Record& record = record_of(listed);
  at::Tensor encoded = at::zeros({inputs()});
  float* input = encoded.mutable_data_ptr<float>();
  for (std::size_t index = 0; index < std::min(columns.size(), record.features.size()); ++index) {
    const FeatureColumn& column = columns[index];
    const std::string& cell = record.features[index];
    if (!cell.empty() && column.numeric) {
      const std::optional<double> number = parse_real(cell);
      *input = static_cast<float>((number.value_or(NAN) - column.mean) / column.standard_deviation);
      if (!std::isfinite(*input)) {
        throw InputError("{}: found '{}' in the column '{}'; expected a number of ordinary size",
                         origin_of(listed), cell, column.name);
      }
    } else if (column.marks_missing) {
      input[1] = 1;
    } else {
      for (const std::string& text : column.texts_of(cell)) {
        const auto found = std::ranges::find(column.values, text);
        if (found != column.values.end() || column.marks_rare) {
          input[found - column.values.begin()] = 1;
        }
      }
    }
    input += column.inputs();
  }
  return encoded;
}

bool is_numeric_feature(const Cases& cases, std::size_t feature) {
  return std::ranges::all_of(cases, [&](const Case& listed) {
    const std::vector<std::string>& cells = record_of(listed).features;
    return cells.empty() || cells[feature].empty() || parse_real(cells[feature]).has_value();
  });
}

TableEncoder fit_table_encoder(const std::vector<std::string>& names, const Cases& cases,
                               const Indices& training, const EncoderOptions& options,
                               Findings& findings) {
  TableEncoder encoder;
  for (std::size_t feature = 0; feature < names.size(); ++feature) {
    FeatureColumn column{.name = names[feature], .numeric = is_numeric_feature(cases, feature)};
    if (!column.numeric) {
      column.separator = options.is_detailed ? find_separator(cases, training, feature) : "";
      fit_text_values(column, groups_by_text(column, cases, training, feature), options, findings);
    } else if (!options.raw_features) {
      fit_scaling(column, cases, training, feature);
    }
    column.marks_missing = column.numeric && options.is_detailed &&
                           count_missing(cases, training, feature) >= options.text_groups;
    encoder.columns.push_back(std::move(column));
  }
  return encoder;
}

void forget_rare_text(TableEncoder& encoder, const Cases& cases, const Indices& training,
                      const EncoderOptions& options) {
  for (std::size_t feature = 0; feature < encoder.columns.size(); ++feature) {
    auto groups = groups_by_text(encoder.columns[feature], cases, training, feature);
    std::ranges::replace_if(
        encoder.columns[feature].values,
        [&](const std::string& text) { return std::ssize(groups[text]) < options.text_groups; },
        "");
  }
}

Json missing_cells(const TableEncoder& encoder, const Cases& cases, const Indices& indices) {
  Json counts = Json::object();
  for (std::size_t feature = 0; feature < encoder.columns.size(); ++feature) {
    if (const std::int64_t count = count_missing(cases, indices, feature); count > 0) {
      counts[encoder.columns[feature].name] = count;
    }
  }
  return counts;
}

Findings missing_cell_findings(const TableEncoder& encoder, const Cases& cases,
                               const Indices& indices) {
  const Json counts = missing_cells(encoder, cases, indices);
  Findings findings;
  for (const FeatureColumn& column : encoder.columns) {
    if (counts.contains(column.name)) {
      findings.push_back(
          {FindingKind::missing_value, Severity::warning,
           fmt::format("the column '{}' is missing in {} of {} cases. They stay in, {}",
                       column.name, counts[column.name].get<std::int64_t>(), indices.size(),
                       !column.numeric ? "with none of its texts"
                       : column.marks_missing
                           ? "with the training mean and an input that marks the gap"
                           : "with the training mean")});
    }
  }
  return findings;
}

Findings encoding_faults(const TableEncoder& encoder, const Cases& cases, const Indices& indices) {
  Findings findings;
  for (const std::int64_t index : indices) {
    try {
      if (!record_of(cases[index]).features.empty()) {
        encoder.encode(cases[index]);
      }
    } catch (const InputError& fault) {
      findings.push_back(
          {FindingKind::bad_label, Severity::error, fault.what(), {cases[index].name}});
    }
  }
  return findings;
}

std::vector<Json> FeatureColumn::described_inputs() const {
  std::vector<Json> described;
  if (numeric) {
    described.push_back({{"column", name},
                         {"is", "z-score"},
                         {"mean", mean},
                         {"standard_deviation", standard_deviation}});
  }
  for (const std::string& value : values) {
    described.push_back(
        {{"column", name}, {"is", "text"}, {"text", value}, {"separator", separator}});
  }
  if (numeric ? marks_missing : marks_rare) {
    described.push_back({{"column", name}, {"is", numeric ? "missing" : "other text"}});
  }
  return described;
}

}  // namespace fovea::classify
