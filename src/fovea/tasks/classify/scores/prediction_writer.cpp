#include "fovea/tasks/classify/scores/prediction_writer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::classify {
namespace {

std::string long_id(const std::string& image, const std::string& label) {
  return without_image_suffix(image.substr(image.find_last_of("/\\") + 1)) + "_" + label;
}

void require_distinct_ids(const Study& study, const std::string& label) {
  std::map<std::string, const Case*> owners;
  for (const Case& listed : study.cases) {
    if (const auto [entry, is_new] = owners.emplace(long_id(listed.name, label), &listed);
        !is_new) {
      throw InputError("{} and {} would both get the ID '{}'; --format wide keeps whole paths",
                       entry->second->name, listed.name, entry->first);
    }
  }
}

class TableWriter : public PredictionWriter {
 public:
  TableWriter(const Study& study, Path path, ScoreRules rules, bool is_long, Json keys)
      : study_(study),
        path_(std::move(path)),
        rules_(std::move(rules)),
        is_long_(is_long),
        keys_(std::move(keys)) {}

  void add(std::int64_t index, const Fields& predicted) override {
    rows_[index] = {join(called_classes(predicted[kProbabilities], rules_), "|"),
                    values_of(predicted[kProbabilities])};
  }

  Json commit() override {
    if (is_long_) {
      write_long_rows();
    } else {
      write_wide_rows();
    }
    return keys_;
  }

 private:
  struct Row {
    std::string prediction;
    std::vector<double> probabilities;
  };

  void write_wide_rows() const {
    std::vector<std::string> header = {"image", "prediction"};
    header.insert(header.end(), rules_.classes.begin(), rules_.classes.end());
    CsvWriter writer(path_, header);
    for (const auto& [index, row] : rows_) {
      std::vector<std::string> cells = {study_[index].name, row.prediction};
      std::ranges::transform(row.probabilities, std::back_inserter(cells),
                             [](double value) { return csv_number(value); });
      writer.write_row(cells);
    }
    writer.commit();
  }

  void write_long_rows() const {
    std::multimap<std::string, double> cells;
    for (const auto& [index, row] : rows_) {
      for (std::size_t label = 0; label < row.probabilities.size(); ++label) {
        cells.emplace(long_id(study_[index].name, rules_.classes[label]), row.probabilities[label]);
      }
    }
    CsvWriter writer(path_, {"ID", "Label"});
    for (const auto& [id, probability] : cells) {
      writer.write_row({id, csv_number(probability)});
    }
    writer.commit();
  }

  const Study& study_;
  Path path_;
  ScoreRules rules_;
  bool is_long_;
  Json keys_;
  std::map<std::int64_t, Row> rows_;
};

}  // namespace

void declare_format_option(OptionSet& options, std::string& format) {
  options
      .add("format", format,
           "wide: a row per image; long: a row per image and class, as ID and Label")
      .choices({"wide", "long"})
      .common();
}

std::unique_ptr<PredictionWriter> table_writer(const Study& study, const Destination& destination,
                                               const ScoreRules& rules, const std::string& format) {
  if (destination.purpose == Purpose::out_of_fold) {
    const Path file = destination.path / kOutOfFoldName;
    return std::make_unique<TableWriter>(study, file, rules, false, Json{{"oof", file.string()}});
  }
  if (destination.purpose != Purpose::prediction) {
    return nullptr;
  }
  require_file_name(destination.path);
  if (format == "long") {
    require_distinct_ids(study, rules.classes.front());
  }
  return std::make_unique<TableWriter>(study, destination.path, rules, format == "long",
                                       Json::object());
}

void require_file_name(const Path& out) {
  if (std::filesystem::is_directory(out)) {
    throw InputError("--out: {} is a folder; expected the name of a file", out.string());
  }
}

}  // namespace fovea::classify
