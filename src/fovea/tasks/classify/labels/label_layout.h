#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fovea/io/table/table.h"
#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

enum class LabelForm : std::uint8_t {
  none,
  /// One class in one column.
  single,
  /// Several names in one cell.
  separated,
  /// A 0/1 column per label.
  wide,
  /// A row per image and label: `ID_<image>_<label>` and 0/1.
  long_rows,
};

/// Which column of a table means what.
struct LabelLayout {
  LabelForm form = LabelForm::none;
  std::size_t image = 0;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> features;

  std::optional<std::size_t> weight;
  std::optional<std::size_t> series;
  std::optional<std::size_t> position;
};

/// read_table(), told which headers to expect.
Table read_label_table(const Path& path, const CatalogOptions& options);

/// `options`, with each of `remembered` that is not set there and that the table has.
CatalogOptions with_remembered(const Table& table, CatalogOptions options,
                               const CatalogOptions& remembered);

/// By the options, and else by the usual headers. Throws where that leaves a column open.
LabelLayout find_layout(const Table& table, const CatalogOptions& options, bool labelled = true);

/// The column that names the images.
std::size_t find_image_column(const Table& table, const std::string& given = "");

/// "ID_1f_any" as {"ID_1f", "any"}: before the longest of `classes` that ends it, else at the last
/// underscore. The label is empty if there is none.
std::pair<std::string, std::string> split_long_id(const std::string& id,
                                                  const std::vector<std::string>& classes);

}  // namespace fovea::classify
