#include "fovea/tasks/classify/data/pool.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

std::size_t pool_label_column(const Table& table, const PoolOptions& options) {
  if (!options.label_column.empty()) {
    return table.column(options.label_column);
  }
  if (const auto column = table.find_first_column({"hashimoto_thyroiditis", "label", "class"})) {
    return *column;
  }
  throw InputError("{}:{}: cannot tell which column holds the class; name it with --pool-label",
                   table.path.string(), table.header_line);
}

}  // namespace

void declare_options(OptionSet& options, PoolOptions& pool) {
  options.heading("Unpaired table rows");
  options.add("pool", pool.table,
              "A table of features and classes without images; each training image gets values "
              "drawn from the rows of its class");
  options.add("pool-label", pool.label_column, "The pool's column of classes")
      .placeholder("COLUMN")
      .default_is("hashimoto_thyroiditis, label or class");
  options
      .add("pool-whole-rows", pool.whole_rows,
           "How often one whole row is drawn, and not each column from a row of its own")
      .range(0, 1);
  options.add("pool-dropout", pool.dropout, "How often a drawn value is dropped").range(0, 0.99);
}

const std::vector<std::string>& serology_columns() {
  static const std::vector<std::string> columns = {"Tg", "Anti-TG", "Anti-TPO", "T3", "T4", "TSH"};
  return columns;
}

Catalog read_pool(const PoolOptions& options, const std::vector<std::string>& features,
                  const std::vector<std::string>& classes) {
  const Table table = read_table(options.table, features);
  const std::size_t label = pool_label_column(table, options);
  std::vector<std::size_t> columns(features.size());
  std::ranges::transform(features, columns.begin(),
                         [&](const std::string& name) { return table.column(name); });
  const FeatureCells cells(table, columns);

  Catalog pool;
  for (const TableRow& row : table.rows) {
    try {
      pool.records.push_back({.name = options.table.string(),
                              .origin = table.where(row),
                              .labels = {label_text(row.cells[label])},
                              .features = cells(row)});
    } catch (const InputError& fault) {
      pool.findings.push_back(
          {FindingKind::bad_label, Severity::error, fault.what(), {options.table.string()}});
    }
  }
  match_labels(pool, classes);
  for (const std::string& name : classes) {
    if (std::ranges::count(pool.records, std::vector{name}, &Record::labels) == 0) {
      pool.findings.push_back(
          {FindingKind::bad_label,
           Severity::error,
           fmt::format("{}: has no row of the class '{}'", options.table.string(), name),
           {options.table.string()}});
    }
  }
  return pool;
}

PoolSampler::PoolSampler(const Catalog& pool, const std::vector<std::string>& classes,
                         const TableEncoder& encoder, PoolOptions options)
    : options_(std::move(options)) {
  for (const FeatureColumn& column : encoder.columns) {
    column_widths_.push_back(column.inputs());
  }
  for (const std::string& name : classes) {
    std::vector<at::Tensor> rows;
    for (const Record& record : pool.records) {
      if (record.labels.front() == name) {
        rows.push_back(encoder.encode(record));
      }
    }
    rows_.push_back(at::stack(rows));
  }
}

at::Tensor PoolSampler::sample(std::int64_t label, const Draw& draw) const {
  if (!draw.training) {
    throw Error("drawing table rows by class reads the label, so it is for training only");
  }
  const auto rows = rows_[label].accessor<float, 2>();
  Random random(draw.key.with("pool"));
  const bool whole = random.chance(options_.whole_rows);
  std::int64_t row = random.integer(0, rows.size(0));
  std::vector<float> inputs;
  for (const std::int64_t width : column_widths_) {
    row = whole ? row : random.integer(0, rows.size(0));
    const double factor = random.chance(options_.dropout) ? 0 : 1 / (1 - options_.dropout);
    for (std::int64_t part = 0; part < width; ++part) {
      inputs.push_back(static_cast<float>(factor * rows[row][std::ssize(inputs)]));
    }
  }
  return at::tensor(inputs);
}

}  // namespace fovea::classify
