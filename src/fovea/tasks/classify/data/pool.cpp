#include "fovea/tasks/classify/data/pool.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/data/study/listing/case_tables.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

std::size_t pool_label_column(const Table& table, const PoolOptions& options,
                              const CatalogOptions& images,
                              const std::vector<std::size_t>& features) {
  if (!options.label_column.empty()) {
    return table.column(options.label_column);
  }
  std::vector<std::string> usual = images.label_columns;
  usual.insert(usual.end(), {"label", "class"});
  if (const auto column = table.find_first_column(usual)) {
    return *column;
  }
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns.size() == features.size() + 1 && std::ranges::count(features, column) == 0) {
      return column;
    }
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
      .default_is("headed as the images' labels, label or class; else the one that is no feature");
  options
      .add("pool-whole-rows", pool.whole_rows,
           "How often one whole row is drawn, and not each column from a row of its own")
      .range(0, 1);
  options.add("pool-dropout", pool.dropout, "How often a drawn value is dropped").range(0, 0.99);
}

Indices Pool::all() const {
  Indices indices(rows.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Pool read_pool(const PoolOptions& options, const LabelScheme& scheme,
               const std::vector<std::string>& classes) {
  if (scheme.multi_label) {
    throw InputError("--pool draws rows by class, so it needs one label per image");
  }
  const std::vector<std::string>& features = scheme.columns.feature_columns;
  const Table table = read_table(options.table, features);
  std::vector<std::size_t> columns(features.size());
  std::ranges::transform(features, columns.begin(),
                         [&](const std::string& name) { return table.column(name); });
  const std::size_t label = pool_label_column(table, options, scheme.columns, columns);
  const FeatureCells cells(table, columns);
  const std::string name = options.table.string();

  Pool pool{.findings = table_findings(table)};
  for (const TableRow& row : table.rows) {
    try {
      pool.rows.push_back(
          {.name = name,
           .origin = table.where(row),
           .detail = Record{.labels = {label_text(row.cells[label])}, .features = cells(row)},
           .group = row.line});
    } catch (const InputError& fault) {
      pool.findings.push_back({FindingKind::bad_label, Severity::error, fault.what(), {name}});
    }
  }
  append(pool.findings, match_labels(pool.rows, classes, {}));
  for (const Case& row : pool.rows) {
    if (row.fault) {
      pool.findings.push_back(*row.fault);
    }
  }
  std::erase_if(pool.rows, [](const Case& row) { return row.fault.has_value(); });
  for (const std::string& wanted : classes) {
    if (std::ranges::count(pool.rows, wanted, &Case::label) == 0) {
      pool.findings.push_back({FindingKind::bad_label,
                               Severity::error,
                               fmt::format("{}: has no row of the class '{}'", name, wanted),
                               {name}});
    }
  }
  return pool;
}

PoolSampler::PoolSampler(const Pool& pool, std::int64_t classes, const TableEncoder& encoder,
                         PoolOptions options)
    : options_(std::move(options)) {
  for (const FeatureColumn& column : encoder.columns) {
    column_widths_.push_back(column.inputs());
  }
  for (std::int64_t label = 0; label < classes; ++label) {
    std::vector<at::Tensor> rows;
    for (const Case& row : pool.rows) {
      if (row.classes.front() == label) {
        rows.push_back(encoder.encode(row));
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
