#include "fovea/tasks/classify/scores/prediction_table.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"

namespace fovea::classify {
namespace {

std::string probability_text(double probability) { return fmt::format("{:.12g}", probability); }

void write_wide_rows(const Path& path, const PredictionTable& table, const double* values,
                     double threshold) {
  std::vector<std::string> header = {"image", "prediction"};
  header.insert(header.end(), table.classes.begin(), table.classes.end());
  CsvWriter writer(path, header);
  for (std::size_t row = 0; row < table.images.size(); ++row) {
    const std::span probabilities(values + row * table.classes.size(), table.classes.size());
    std::vector<std::string> cells = {
        table.images[row], join(predicted_classes(table, probabilities, threshold), "|")};
    std::ranges::transform(probabilities, std::back_inserter(cells), probability_text);
    writer.write_row(cells);
  }
  writer.commit();
}

void write_long_rows(const Path& path, const PredictionTable& table, const double* values) {
  std::map<std::string, std::size_t> cells;
  const std::size_t classes = table.classes.size();
  for (std::size_t row = 0; row < table.images.size(); ++row) {
    const std::string& image = table.images[row];
    const std::string stem = without_image_suffix(image.substr(image.find_last_of("/\\") + 1));
    for (std::size_t label = 0; label < classes; ++label) {
      const auto [entry, is_new] =
          cells.emplace(stem + "_" + table.classes[label], row * classes + label);
      if (!is_new) {
        throw InputError("{} and {} would both get the ID '{}'; --format wide keeps whole paths",
                         table.images[entry->second / classes], image, entry->first);
      }
    }
  }
  CsvWriter writer(path, {"ID", "Label"});
  for (const auto& [id, cell] : cells) {
    writer.write_row({id, probability_text(values[cell])});
  }
  writer.commit();
}

}  // namespace

std::vector<std::string> predicted_classes(const PredictionTable& table,
                                           std::span<const double> probabilities,
                                           double threshold) {
  if (!table.multi_label) {
    return {table.classes[std::ranges::max_element(probabilities) - probabilities.begin()]};
  }
  std::vector<std::string> names;
  for (std::size_t label = 0; label < probabilities.size(); ++label) {
    if (probabilities[label] >= threshold) {
      names.push_back(table.classes[label]);
    }
  }
  return names;
}

void write_predictions(const Path& path, const PredictionTable& table, const std::string& format,
                       double threshold) {
  const at::Tensor values = table.probabilities.to(at::kDouble).contiguous();
  if (format == "long") {
    write_long_rows(path, table, values.const_data_ptr<double>());
  } else {
    write_wide_rows(path, table, values.const_data_ptr<double>(), threshold);
  }
}

}  // namespace fovea::classify
