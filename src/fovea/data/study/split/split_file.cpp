#include "fovea/data/study/split/split_file.h"

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/io/table/text_file.h"

namespace fovea {
namespace {

constexpr const char* kLeakSubset = "leak";
const std::vector<std::string> kSubsetHeaders = {"subset", "split", "set", "partition", "phase"};

Table fold_as_table(const Path& path, std::size_t fold) {
  const Json folds = parse_json(read_text(path), path.string());
  if (folds.is_array() && fold >= folds.size()) {
    throw InputError("{}: it has {} folds, which count from 0, so there is no --split-fold {}",
                     path.string(), folds.size(), fold);
  }
  Table table{
      .path = path, .columns = {"sample", "subset"}, .decimal_marks = std::vector<DecimalMark>(2)};
  try {
    for (const char* subset : {"train", "val"}) {
      for (const Json& name : folds.at(fold).at(subset)) {
        table.rows.push_back({1, {name.get<std::string>(), subset}});
      }
    }
  } catch (const Json::exception&) {
    table.rows.clear();
  }
  if (table.rows.empty()) {
    throw InputError(R"({}: expected a list of folds, each like {{"train": ["a"], "val": ["b"]}})",
                     path.string());
  }
  return table;
}

}  // namespace

void write_split(const Path& path, const SplitTable& split) {
  CsvWriter writer(path, {"sample", "subset"});
  for (const SplitTable::Row& row : split.rows) {
    writer.write_row({row.sample, row.subset ? subset_name(*row.subset) : kLeakSubset});
  }
  writer.commit();
}

SplitTable parse_stored_split(std::string_view bytes, const Path& path) {
  return split_of(parse_table(escaped_utf8(bytes), path, {"sample", "subset"}));
}

std::shared_ptr<const Table> read_split_table(const Path& path, std::optional<int> fold) {
  if (lowercase(path.extension().string()) == ".json") {
    return std::make_shared<const Table>(fold_as_table(path, fold.value_or(0)));
  }
  if (fold) {
    throw InputError("{}: --split-fold is for a .json file of folds, and this is a table",
                     path.string());
  }
  std::vector<std::string> headers = sample_headers();
  headers.insert(headers.end(), kSubsetHeaders.begin(), kSubsetHeaders.end());
  return std::make_shared<const Table>(read_table(path, headers));
}

SplitTable split_of(const Table& table) {
  const std::optional<std::size_t> named_subsets = table.find_first_column(kSubsetHeaders);
  const std::size_t subsets = named_subsets ? *named_subsets : table.column("subset");
  const std::optional<std::size_t> named_samples = table.find_first_column(sample_headers());
  const std::size_t samples = named_samples               ? *named_samples
                              : table.columns.size() == 2 ? 1 - subsets
                                                          : table.column("sample");
  SplitTable split;
  for (const TableRow& row : table.rows) {
    const std::string& cell = row.cells[subsets];
    const std::optional<Subset> subset = parse_subset(cell);
    if (!subset && cell != kLeakSubset) {
      throw InputError("{}: '{}' in column '{}' is not train, val or test", table.where(row), cell,
                       table.columns[subsets]);
    }
    split.rows.push_back({table.as_written(row, samples), subset, table.where(row)});
  }
  return split;
}

}  // namespace fovea
