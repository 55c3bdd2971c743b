#include "fovea/report/number_table.h"

#include <algorithm>
#include <limits>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

/// Takes what is before the separator off `text`, and the separator too.
std::string_view take_part(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part.ends_with('\r') ? part.substr(0, part.size() - 1) : part;
}

bool is_count(double value) { return value >= 0 && value < 1e15; }

}  // namespace

const std::vector<double>& NumberTable::column(std::string_view name) const {
  static const std::vector<double> none;
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? none : columns[found - names.begin()];
}

NumberTable read_number_table(const Path& path) {
  const std::string content = std::filesystem::exists(path) ? read_file(path) : "";
  std::string_view text = std::string_view(content).substr(0, content.rfind('\n') + 1);
  NumberTable table{.names = split(take_part(text, '\n'), ',')};
  if (std::ranges::count(table.names, "step") != 1 ||
      std::ranges::count(table.names, "epoch") != 1) {
    return {};
  }
  table.columns.resize(table.names.size());
  const std::vector<double>& steps = table.column("step");
  const std::vector<double>& epochs = table.column("epoch");
  while (!text.empty()) {
    std::string_view line = take_part(text, '\n');
    for (std::vector<double>& column : table.columns) {
      column.push_back(
          parse_real(take_part(line, ',')).value_or(std::numeric_limits<double>::quiet_NaN()));
    }
    if (!is_count(steps.back()) || !is_count(epochs.back())) {
      for (std::vector<double>& column : table.columns) {
        column.pop_back();
      }
    }
  }
  return table;
}

}  // namespace fovea
