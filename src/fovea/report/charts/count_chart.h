#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace fovea {

/// A table of counts, such as a confusion matrix. A cell is shaded by its share of its row.
struct CountChart {
  /// The stem of its file in plots/.
  std::string name;
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<std::string> rows;
  std::vector<std::string> columns;
  /// A list for each row.
  std::vector<std::vector<std::int64_t>> counts;
  /// Above 0, shares are taken within each run of this many columns.
  std::size_t columns_per_share = 0;
};

std::string chart_svg(const CountChart& chart);

/// How often each pair of a true and a called class occurs, if it does.
using Confusions = std::map<std::pair<std::size_t, std::size_t>, std::int64_t>;

/// Of many classes, those most often confused are kept.
CountChart confusion_chart(const std::vector<std::string>& classes, const Confusions& counts);

}  // namespace fovea
