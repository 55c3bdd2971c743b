#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/labels/numbers.h"

namespace fovea::classify {
namespace {

/// Turns rows into cases, and keeps what must be known across rows.
class RowReader {
 public:
  RowReader(std::shared_ptr<const Table> table, const LabelLayout& layout, Catalog& catalog)
      : shared_table_(std::move(table)),
        table_(*shared_table_),
        layout_(layout),
        catalog_(catalog),
        features_(table_, layout.features) {}

  void add(std::size_t index) {
    const TableRow& row = table_.rows[index];
    if (layout_.form == LabelForm::wide &&
        !rows_seen_.insert(join(row.cells, std::string(1, '\0'))).second) {
      return;
    }
    Case& listed = case_of(row);
    listed.rows.push_back({shared_table_, index});
    auto& record = listed.as<Record>();
    try {
      if (listed.rows.size() == 1) {
        read_cells(row, record);
      }
      if (layout_.form == LabelForm::long_rows) {
        read_long_row(row, record);
      } else {
        read_labels(row, record);
      }
    } catch (const InputError& fault) {
      if (!listed.fault) {
        listed.fault =
            Finding{FindingKind::bad_label, Severity::error, fault.what(), {listed.name}};
      }
    }
  }

  void finish() {
    if (layout_.form == LabelForm::wide) {
      for (const std::size_t column : layout_.labels) {
        catalog_.scheme.declared_labels.push_back(output_name(table_.columns[column]));
      }
    } else if (layout_.form == LabelForm::long_rows && !layout_.labels.empty()) {
      finish_long_rows();
    }
    for (Case& listed : catalog_.listing.cases) {
      listed.label = label_in_words(record_of(listed));
    }
  }

 private:
  static std::string output_name(const std::string& label) {
    return std::ranges::count(head_ct_labels(), lowercase(label)) > 0 ? lowercase(label) : label;
  }

  /// A new one, unless an earlier long row was about the same image.
  Case& case_of(const TableRow& row) {
    Cases& cases = catalog_.listing.cases;
    std::string name = table_.as_written(row, layout_.image);
    if (layout_.form == LabelForm::long_rows) {
      name = split_long_id(row.cells[layout_.image], catalog_.scheme.columns.classes).first;
      if (const auto [known, is_new] = case_numbers_.try_emplace(name, cases.size()); !is_new) {
        return cases[known->second];
      }
    }
    return cases.emplace_back(Case{.name = std::move(name),
                                   .is_named_by_cell = true,
                                   .origin = table_.where(row),
                                   .detail = Record()});
  }

  void read_cells(const TableRow& row, Record& record) const {
    record.features = features_(row);
    if (row.cells[layout_.image].empty()) {
      throw InputError("{}: the column '{}' is empty; expected an image's name", table_.where(row),
                       table_.columns[layout_.image]);
    }
    if (layout_.series) {
      record.series = row.cells[*layout_.series];
    }
    if (layout_.position) {
      record.position = table_.number(row, *layout_.position);
    }
    if (layout_.weight) {
      const double weight = table_.number(row, *layout_.weight).value_or(-1);
      if (weight < 0 || weight > 1e30) {
        throw InputError("{}: the weight '{}' is not a number from 0 to 1e30", table_.where(row),
                         row.cells[*layout_.weight]);
      }
      record.weight = static_cast<float>(weight);
    }
  }

  /// Empty where the value is unknown, for which tables have -1 too.
  std::optional<bool> flag(const TableRow& row, std::size_t column) const {
    return label_text(row.cells[column]) == "-1" ? std::nullopt : table_.boolean(row, column);
  }

  void read_labels(const TableRow& row, Record& record) const {
    for (const std::size_t column : layout_.labels) {
      const std::string& cell = row.cells[column];
      if (layout_.form == LabelForm::wide) {
        const std::optional<bool> value = flag(row, column);
        if (value.value_or(true)) {
          (value ? record.labels : record.unknown_labels)
              .push_back(output_name(table_.columns[column]));
        }
      } else if (layout_.form == LabelForm::separated) {
        read_separated(cell, record);
      } else if (is_missing(cell) &&
                 std::ranges::count(catalog_.scheme.columns.classes, cell) == 0) {
        throw InputError(
            "{0}: found '{1}' in the column '{2}'; expected a label. --exclude {3} leaves such "
            "rows out",
            table_.where(row), cell, table_.columns[column],
            shell_quoted(table_.columns[column] + "=NA"));
      } else if (catalog_.scheme.has_numbers()) {
        record.labels = {fmt::format("{}", table_.number(row, column).value_or(NAN))};
      } else {
        record.labels = {label_text(cell)};
      }
    }
  }

  void read_separated(std::string_view cell, Record& record) const {
    const std::string& separator = catalog_.scheme.columns.separator;
    record.all_unknown = !cell.empty() && is_missing(cell);
    while (!record.all_unknown && !cell.empty()) {
      const std::size_t end = std::min(cell.find(separator), cell.size());
      if (const std::string name = trim_blanks(cell.substr(0, end)); !name.empty()) {
        record.labels.push_back(label_text(name));
      }
      cell.remove_prefix(std::min(end + separator.size(), cell.size()));
    }
  }

  // Until finish(), a long table's `unknown_labels` hold those that are known to be 0.
  void read_long_row(const TableRow& row, Record& record) {
    const std::string& id = row.cells[layout_.image];
    const auto [image, written] = split_long_id(id, catalog_.scheme.columns.classes);
    if (written.empty() || image == "ID") {
      throw InputError("{}: '{}' is not ID_<image>_<label>", table_.where(row), id);
    }
    const std::string label = output_name(written);
    const std::optional<bool> value =
        layout_.labels.empty() ? false : flag(row, layout_.labels.front());
    long_labels_.insert(label);
    if (!value) {
      return;
    }

    if (std::ranges::count(*value ? record.unknown_labels : record.labels, label) > 0) {
      throw InputError("{}: '{}' is {:d} here, but {:d} on an earlier line", table_.where(row), id,
                       *value, !*value);
    }
    (*value ? record.labels : record.unknown_labels).push_back(label);
  }

  void finish_long_rows() {
    std::vector<std::string> labels;
    for (const std::string& label : head_ct_labels()) {
      if (long_labels_.erase(label) > 0) {
        labels.push_back(label);
      }
    }
    for (const std::string& label : sorted_names({long_labels_.begin(), long_labels_.end()})) {
      labels.push_back(label);
    }
    std::int64_t incomplete = 0;
    for (Case& listed : catalog_.listing.cases) {
      auto& record = listed.as<Record>();
      std::vector<std::string> unknown = labels;
      std::erase_if(unknown, [&](const std::string& label) {
        return std::ranges::count(record.labels, label) +
                   std::ranges::count(record.unknown_labels, label) >
               0;
      });
      incomplete += unknown.empty() ? 0 : 1;
      record.unknown_labels = std::move(unknown);
    }
    if (incomplete > 0) {
      catalog_.listing.findings.push_back(
          {FindingKind::bad_label,
           Severity::warning,
           fmt::format("{}: {} images lack a value for some of {}, which counts as unknown",
                       table_.path.string(), incomplete, join_first(labels, 12)),
           {}});
    }
    catalog_.scheme.declared_labels = std::move(labels);
  }

  std::shared_ptr<const Table> shared_table_;
  const Table& table_;
  const LabelLayout& layout_;
  Catalog& catalog_;
  FeatureCells features_;
  std::unordered_set<std::string> rows_seen_;
  std::unordered_map<std::string, std::size_t> case_numbers_;
  std::set<std::string> long_labels_;
};

CatalogOptions with_found_columns(CatalogOptions options, const Table& table,
                                  const LabelLayout& layout) {
  if (options.label_kind == "auto") {
    const bool is_open =
        layout.form == LabelForm::single && options.classes.empty() && options.class_map.empty();
    options.label_kind =
        is_open && holds_quantity(table, layout.labels.front()) ? "number" : "class";
  }
  if (options.label_kind == "number" && layout.form != LabelForm::single &&
      layout.form != LabelForm::none) {
    throw InputError("{}: a number is learnt from one column, which --label-column names",
                     table.path.string());
  }
  if (layout.form != LabelForm::long_rows) {
    options.image_column = table.columns[layout.image];
    options.label_columns.clear();
    for (const std::size_t column : layout.labels) {
      options.label_columns.push_back(table.columns[column]);
    }
  }

  return options;
}

}  // namespace

bool holds_measurements(const Table& table, std::size_t column) {
  constexpr std::size_t kMostGrades = 10;
  std::set<double> numbers;
  std::set<std::string> words;
  for (const TableRow& row : table.rows) {
    std::string cell = row.cells[column];
    std::ranges::replace(cell, ',', '.');
    if (is_missing(cell)) {
      continue;
    }
    const std::optional<double> number = parse_real(cell);
    if (number && !std::isfinite(*number)) {
      return true;
    }
    if (number) {
      numbers.insert(*number);
    } else {
      words.insert(cell);
    }
  }
  const bool fractions = std::ranges::any_of(numbers, [](double x) { return x != std::floor(x); });
  return numbers.size() > words.size() && (fractions || numbers.size() > kMostGrades);
}

FeatureCells::FeatureCells(const Table& table, std::vector<std::size_t> columns)
    : table_(table), columns_(std::move(columns)) {
  for (const std::size_t column : columns_) {
    numeric_.push_back(table.is_numeric(column) || holds_measurements(table, column));
  }
}

std::vector<std::string> FeatureCells::operator()(const TableRow& row) const {
  std::vector<std::string> cells(columns_.size());
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const std::string& cell = row.cells[columns_[index]];
    if (!numeric_[index]) {
      cells[index] = is_missing(cell) ? "" : label_text(cell);
    } else if (const std::optional<double> number = table_.number(row, columns_[index])) {
      cells[index] = fmt::format("{}", *number);
    }
  }
  return cells;
}

Catalog table_catalog(const std::shared_ptr<const Table>& table, const LabelLayout& layout,
                      const CatalogOptions& options) {
  Catalog catalog{
      .scheme = {.multi_label = layout.form != LabelForm::none && layout.form != LabelForm::single,
                 .columns = with_found_columns(options, *table, layout)}};
  Listing& listing = catalog.listing;
  for (const std::size_t column : layout.labels) {
    listing.label_columns.push_back(table->columns[column]);
  }
  listing.used_columns = listing.label_columns;
  for (const std::size_t column : layout.features) {
    listing.used_columns.push_back(table->columns[column]);
  }
  for (const auto& column : {std::optional(layout.image), layout.weight, layout.position}) {
    if (column) {
      listing.used_columns.push_back(table->columns[*column]);
    }
  }
  RowReader reader(table, layout, catalog);
  for (std::size_t row = 0; row < table->rows.size(); ++row) {
    reader.add(row);
  }
  reader.finish();
  return catalog;
}

}  // namespace fovea::classify
