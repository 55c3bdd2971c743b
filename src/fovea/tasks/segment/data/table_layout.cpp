#include <algorithm>

#include "fovea/data/study/listing/naming.h"
#include "fovea/io/file_resolver.h"
#include "fovea/io/image/image_names.h"
#include "fovea/tasks/segment/data/layout.h"
#include "fovea/tasks/segment/data/scan_files.h"

namespace fovea::segment {
namespace {

std::vector<std::size_t> image_columns_of(const Table& table, const Options& options) {
  std::vector<std::size_t> columns;
  for (const std::string& name : options.image_columns) {
    columns.push_back(table.column(name));
  }
  if (columns.empty()) {
    std::vector<std::string> headers = {"image",      "images",     "scan",
                                        "image_path", "image_file", "volume"};
    headers.insert(headers.end(), sample_headers().begin(), sample_headers().end());
    const std::optional<std::size_t> usual = table.find_first_column(headers);
    columns.push_back(usual ? *usual : table.column("image"));
  }
  return columns;
}

}  // namespace

std::optional<std::size_t> mask_column_of(const Table& table, const Options& options) {
  if (!options.mask_column.empty()) {
    return table.column(options.mask_column);
  }
  if (const std::optional<std::size_t> usual =
          table.find_first_column({"mask", "masks", "mask_path", "mask_file", "mask_filename",
                                   "segmentation", "seg", "label_path"})) {
    return usual;
  }
  // More often it holds a diagnosis.
  const std::optional<std::size_t> label = table.find_first_column({"label", "labels"});
  return label && has_image_suffix(table.rows.front().cells[*label]) ? label : std::nullopt;
}

Listing list_table_layout(const std::shared_ptr<const Table>& table, const Options& options,
                          std::optional<std::size_t> mask_column) {
  const Path root = table->path.has_parent_path() ? table->path.parent_path() : ".";
  FileResolver images(root);
  FileResolver masks(options.masks.empty() ? root : options.masks);
  std::vector<std::size_t> columns = image_columns_of(*table, options);
  const std::size_t channel_files = columns.size();
  if (mask_column) {
    columns.push_back(*mask_column);
  }
  Listing listing;
  for (const std::size_t column : columns) {
    listing.used_columns.push_back(table->columns[column]);
  }
  for (std::size_t index = 0; index < table->rows.size(); ++index) {
    const TableRow& row = table->rows[index];
    Case& scan = listing.cases.emplace_back(Case{.name = table->as_written(row, columns.front()),
                                                 .is_named_by_cell = true,
                                                 .origin = table->where(row),
                                                 .rows = {{table, index}}});
    for (std::size_t place = 0; place < columns.size(); ++place) {
      const bool is_mask = place == channel_files;
      const ResolvedFile file =
          (is_mask ? masks : images).resolve(table->as_written(row, columns[place]));
      scan.images[is_mask ? kMaskRole : channel_role(place)] = {file.path};
      if (file.path.empty() && !scan.fault) {
        scan.fault = {FindingKind::missing,
                      Severity::error,
                      fmt::format("{}: column '{}': {}", scan.origin,
                                  table->columns[columns[place]], file.problem),
                      {scan.name}};
      }
    }
    const Path below = scan.fault ? Path() : path_below(scan.file(), root);
    scan.detail = ScanDetail{.output = below.empty() ? scan.file().filename() : below};
  }
  return listing;
}

}  // namespace fovea::segment
