#include "fovea/tasks/classify/scores/prediction_reader.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/case_tables.h"
#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/labels/label_layout.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/number_scorer.h"
#include "fovea/tasks/classify/scores/prediction_writer.h"

namespace fovea::classify {
namespace {

struct PredictionTable {
  std::vector<std::string> images;
  std::vector<std::string> classes;
  /// float64 [images, classes].
  at::Tensor probabilities;
  /// The same, if the table has them.
  at::Tensor thresholds;
};

class ProbabilityCollector {
 public:
  explicit ProbabilityCollector(const Table& table) : table_(table) {}

  void add(const TableRow& row, std::size_t column, const std::string& image,
           const std::string& label) {
    try {
      const double value = table_.number(row, column).value_or(-1);
      if (value < 0 || value > 1 + 1e-6) {
        throw InputError("{}: found '{}' in the column '{}'; expected a probability from 0 to 1",
                         table_.where(row), row.cells[column], table_.columns[column]);
      }
      const std::size_t image_number = number_of(image, image_numbers_, result_.images);
      const std::size_t label_number = number_of(label, label_numbers_, result_.classes);
      values_.resize(result_.classes.size());
      std::vector<double>& known = values_[label_number];
      known.resize(std::max(known.size(), image_number + 1), kUnset);
      const double earlier = std::exchange(known[image_number], value);
      if (earlier != kUnset && earlier != value) {
        throw InputError("{}: '{}' had another probability of '{}' on an earlier line",
                         table_.where(row), image, label);
      }
    } catch (const InputError& fault) {
      faults_.push_back({FindingKind::bad_label, Severity::error, fault.what(), {image}});
    }
  }

  PredictionTable finish() {
    require_no_errors(faults_);
    result_.probabilities =
        at::empty({std::ssize(result_.images), std::ssize(result_.classes)}, at::kDouble);
    double* next = result_.probabilities.mutable_data_ptr<double>();
    for (std::size_t image = 0; image < result_.images.size(); ++image) {
      for (std::size_t label = 0; label < result_.classes.size(); ++label) {
        if (image >= values_[label].size() || values_[label][image] == kUnset) {
          throw InputError("{}: '{}' has no probability of '{}'", table_.path.string(),
                           result_.images[image], result_.classes[label]);
        }
        *next++ = values_[label][image];
      }
    }
    return result_;
  }

 private:
  static constexpr double kUnset = -1;

  static std::size_t number_of(const std::string& name, std::map<std::string, std::size_t>& numbers,
                               std::vector<std::string>& names) {
    const auto [entry, is_new] = numbers.try_emplace(name, names.size());
    if (is_new) {
      names.push_back(name);
    }
    return entry->second;
  }

  const Table& table_;
  PredictionTable result_;
  std::map<std::string, std::size_t> image_numbers_;
  std::map<std::string, std::size_t> label_numbers_;
  /// By label, and then by image.
  std::vector<std::vector<double>> values_;
  std::vector<Finding> faults_;
};

/// The truth's classes, by the ways in which a header may write them.
class KnownClasses {
 public:
  explicit KnownClasses(const std::vector<std::string>& classes) {
    for (const std::string& name : classes) {
      exact_.try_emplace(spelling_of(name), name);
      folded_.try_emplace(folded_text(spelling_of(name)), name);
    }
  }

  /// As the truth spells it, where that differs only in case or spaces.
  std::optional<std::string> find(const std::string& header) const {
    const std::string name = label_text(header);
    for (const auto& [names, key] : {std::pair(&exact_, header), std::pair(&exact_, name),
                                     std::pair(&folded_, folded_text(name))}) {
      if (const auto found = names->find(key); found != names->end()) {
        return found->second;
      }
    }
    return std::nullopt;
  }

  std::string spelled(const std::string& header) const {
    return find(header).value_or(label_text(header));
  }

 private:
  std::unordered_map<std::string, std::string> exact_;
  std::unordered_map<std::string, std::string> folded_;
};

bool is_class_column(const Table& table, std::size_t column, const KnownClasses& known,
                     bool multi_label) {
  const std::vector<std::string> others = {"",      "prediction", "label", "target",
                                           "fold",  "index",      "id",    "confidence",
                                           "truth", "threshold",  "fold_", "truth_"};
  const std::string& header = table.columns[column];
  return known.find(header) || (!multi_label && table.is_numeric(column) &&
                                std::ranges::count(others, lowercase(header)) == 0);
}

void collect_wide_rows(ProbabilityCollector& collector, const Table& table,
                       const KnownClasses& known, bool multi_label) {
  const bool ours =
      table.columns.size() > 2 && table.columns[0] == "image" && table.columns[1] == "prediction";
  const std::size_t image = ours ? 0 : find_image_column(table);
  for (std::size_t column = ours ? 2 : 0; column < table.columns.size(); ++column) {
    if (column != image && is_class_column(table, column, known, multi_label)) {
      const std::string label = known.spelled(table.columns[column]);
      for (const TableRow& row : table.rows) {
        collector.add(row, column, table.as_written(row, image), label);
      }
    }
  }
}

void collect_id_rows(ProbabilityCollector& collector, const Table& table,
                     const std::vector<std::string>& classes) {
  const KnownClasses known(classes);
  // Only these make an id part anywhere but at its last underscore.
  std::vector<std::string> underscored;
  for (const std::string& name : classes) {
    if (name.find('_') != std::string::npos) {
      underscored.push_back(spelling_of(name));
    }
  }
  const std::size_t id = table.column("ID");
  const bool long_rows = std::ranges::any_of(table.rows, [&](const TableRow& row) {
    return known.find(split_long_id(row.cells[id], underscored).second).has_value();
  });
  for (const TableRow& row : table.rows) {
    const auto [image, label] = long_rows
                                    ? split_long_id(row.cells[id], underscored)
                                    : std::pair(table.as_written(row, id), table.columns[1 - id]);
    collector.add(row, 1 - id, image, known.spelled(label));
  }
}

void complete_single_column(PredictionTable& table, const std::vector<std::string>& known,
                            const std::string& positive) {
  const std::string& header = table.classes.front();
  const std::string& name = std::ranges::count(known, header) > 0 ? header
                            : positive.empty()                    ? known[usual_positive(known)]
                                                                  : positive;
  const at::Tensor& given = table.probabilities;
  table.probabilities = class_index(known, name, "--positive") == 1
                            ? at::cat({1 - given, given}, 1)
                            : at::cat({given, 1 - given}, 1);
  table.classes = known;
}

/// As `predict` writes them for a model that has chosen its own; else undefined.
at::Tensor read_thresholds(const Table& table, const PredictionTable& predicted,
                           const std::vector<std::string>& classes, bool multi_label) {
  if (table.columns.front() != "image" || table.rows.size() != predicted.images.size()) {
    return {};
  }
  ProbabilityCollector collector(table);
  for (const std::string& label : classes) {
    const std::string header = threshold_header(multi_label, label);
    const std::optional<std::size_t> column = table.find_column(header);
    if (!column || std::ranges::count(classes, header) > 0) {
      return {};
    }
    for (const TableRow& row : table.rows) {
      collector.add(row, *column, table.as_written(row, 0), label);
    }
  }
  return collector.finish().probabilities;
}

PredictionTable read_predictions(const Table& table, const std::vector<std::string>& known,
                                 bool multi_label, const std::string& positive) {
  const Path& path = table.path;
  ProbabilityCollector collector(table);
  if (table.columns.size() == 2 && table.find_column("ID") && table.find_column("Label")) {
    collect_id_rows(collector, table, known);
  } else {
    collect_wide_rows(collector, table, KnownClasses(known), multi_label);
  }
  PredictionTable result = collector.finish();

  if (!multi_label && result.classes.size() == 1 && known.size() == 2) {
    complete_single_column(result, known, positive);
  }
  if (result.classes.size() < (multi_label ? 1U : 2U)) {
    throw InputError("{}:{}: expected a column of probabilities for each of {}; found {}",
                     path.string(), table.header_line, join_first(known, 20),
                     join_first(table.columns, 20));
  }
  return result;
}

at::Tensor columns_in_order(const PredictionTable& predicted,
                            const std::vector<std::string>& classes, const Path& source) {
  std::unordered_map<std::string, std::int64_t> places;
  for (const std::string& name : predicted.classes) {
    places.emplace(name, std::ssize(places));
  }
  std::vector<std::int64_t> columns;
  for (const std::string& name : classes) {
    const auto found = places.find(name);
    if (found == places.end()) {
      throw InputError("{}: has no probabilities of '{}', only of {}", source.string(), name,
                       join_first(predicted.classes, 20));
    }
    columns.push_back(found->second);
  }
  return predicted.probabilities.index_select(1, at::tensor(columns));
}

/// The columns' order means nothing, unless the truth has only positions such as 0 and 1.
void take_classes_of_columns(Study& truth, const std::vector<std::string>& columns) {
  const std::set<std::string> known(truth.classes.begin(), truth.classes.end());
  const bool are_positions =
      std::ranges::none_of(columns, [&](const std::string& name) { return known.contains(name); });
  // Sorting would put "Yes" before "no", which the truth's own list knows better.
  if (known == std::set(columns.begin(), columns.end())) {
    return;
  }
  truth.classes = are_positions ? columns : sorted_names(columns);
  append(truth.findings, match_labels(truth.cases, truth.classes, scheme_of(truth)));
}

class PredictionTableFile : public PredictionFiles {
 public:
  /// For numbers, the table has them in place of probabilities.
  PredictionTableFile(PredictionTable table, const char* field)
      : table_(std::move(table)), field_(field) {}

  std::vector<Entry> entries() const override {
    std::vector<Entry> all(table_.images.size());
    std::ranges::transform(table_.images, all.begin(),
                           [](const std::string& name) { return Entry{name}; });
    return all;
  }

  Fields read(std::size_t entry, std::int64_t /*index*/) const override {
    const auto row = static_cast<std::int64_t>(entry);
    Fields predicted = {{field_, table_.probabilities[row]}};
    if (table_.thresholds.defined()) {
      predicted.set(kThresholds, table_.thresholds[row]);
    }
    return predicted;
  }

 private:
  PredictionTable table_;
  const char* field_;
};

PredictionTable read_predicted_numbers(const Table& table, const std::string& name) {
  const std::size_t image = find_image_column(table);
  std::optional<std::size_t> column = table.find_first_column({"prediction", "predicted", name});
  if (!column && table.columns.size() != 2) {
    throw InputError(
        "{}:{}: expected the numbers in a column 'prediction' or '{}'; found {}. If '{}' holds "
        "classes, give --label-kind class",
        table.path.string(), table.header_line, name, join_first(table.columns, 20), name);
  }
  PredictionTable predicted;
  std::vector<double> numbers;
  for (const TableRow& row : table.rows) {
    const std::optional<double> number = table.number(row, column.value_or(1 - image));
    if (!number) {
      throw InputError("{}: '{}' has no predicted number", table.where(row), row.cells[image]);
    }
    predicted.images.push_back(table.as_written(row, image));
    numbers.push_back(*number);
  }
  predicted.probabilities = at::tensor(numbers, at::kDouble).unsqueeze(1);
  return predicted;
}

}  // namespace

std::unique_ptr<PredictionFiles> open_prediction_table(const Path& path, Study& truth,
                                                       const std::string& positive) {
  const LabelScheme& scheme = scheme_of(truth);
  const Table file = read_table(path, {"image", "prediction", "ID", "Label"});
  append(truth.findings, table_findings(file));
  if (scheme.has_numbers()) {
    return std::make_unique<PredictionTableFile>(
        read_predicted_numbers(file, truth.classes.front()), kNumber);
  }
  PredictionTable table = read_predictions(file, truth.classes, scheme.multi_label, positive);
  if (!scheme.multi_label && scheme.columns.classes.empty()) {
    take_classes_of_columns(truth, table.classes);
  }
  table.probabilities = columns_in_order(table, truth.classes, path);
  table.classes = truth.classes;
  table.thresholds = read_thresholds(file, table, truth.classes, scheme.multi_label);
  const at::Tensor gaps = (table.probabilities.sum(1) - 1).abs();
  if (!scheme.multi_label && gaps.max().item<double>() > 0.02) {
    const std::string& image = table.images[gaps.argmax().item<std::int64_t>()];
    truth.findings.push_back(
        {FindingKind::unsuited,
         Severity::warning,
         fmt::format("{}: the probabilities of '{}' do not add up to 1 over {}", path.string(),
                     image, join_first(truth.classes, 20)),
         {image}});
  }
  return std::make_unique<PredictionTableFile>(std::move(table), kProbabilities);
}

}  // namespace fovea::classify
