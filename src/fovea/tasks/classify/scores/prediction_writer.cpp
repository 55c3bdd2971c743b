#include "fovea/tasks/classify/scores/prediction_writer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/number_scorer.h"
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

class LongTableWriter : public PredictionWriter {
 public:
  LongTableWriter(const Study& study, Path path, std::vector<std::string> classes)
      : study_(study), path_(std::move(path)), classes_(std::move(classes)) {}

  void add(std::int64_t index, const Fields& predicted) override {
    const std::vector<double> probabilities = values_of(predicted[kProbabilities]);
    for (std::size_t label = 0; label < probabilities.size(); ++label) {
      cells_.emplace(long_id(study_[index].name, classes_[label]), probabilities[label]);
    }
  }

  Json commit() override {
    CsvWriter writer(path_, {"ID", "Label"});
    for (const auto& [id, probability] : cells_) {
      writer.write_row({id, csv_number(probability)});
    }
    writer.commit();
    return Json::object();
  }

 private:
  const Study& study_;
  Path path_;
  std::vector<std::string> classes_;
  std::multimap<std::string, double> cells_;
};

/// A prediction's cells, each under its header.
using NamedCells = std::vector<std::pair<std::string, std::string>>;

class WideTableWriter : public PredictionWriter {
 public:
  WideTableWriter(const Study& study, Destination destination,
                  std::function<NamedCells(const Fields&)> cells_of)
      : study_(study), destination_(std::move(destination)), cells_of_(std::move(cells_of)) {}

  void add(std::int64_t index, const Fields& predicted) override {
    NamedCells cells = cells_of_(predicted);
    cells.insert(cells.begin(), {"image", study_[index].name});
    const auto add_last = [&](std::string header, const std::string& cell) {
      // A class may have that name.
      while (std::ranges::count(cells, header, &NamedCells::value_type::first) > 0) {
        header += '_';
      }
      cells.emplace_back(header, cell);
    };
    if (predicted.has(kFoldField)) {
      add_last("fold", std::to_string(predicted[kFoldField].item<std::int64_t>()));
    }
    if (is_out_of_fold() || destination_.has_truth) {
      add_last("truth", join(record_of(study_[index]).labels, "|"));
    }
    const bool is_first = rows_.empty();
    for (auto& [header, cell] : cells) {
      if (is_first) {
        header_.push_back(header);
      }
      rows_[index].push_back(std::move(cell));
    }
  }

  Json commit() override {
    const Path path = is_out_of_fold() ? destination_.path / kOutOfFoldName : destination_.path;
    CsvWriter writer(path, header_);
    for (const auto& [index, row] : rows_) {
      writer.write_row(row);
    }
    writer.commit();
    return is_out_of_fold() ? Json{{"oof", path.string()}} : Json::object();
  }

 private:
  bool is_out_of_fold() const { return destination_.purpose == Purpose::out_of_fold; }

  const Study& study_;
  Destination destination_;
  std::function<NamedCells(const Fields&)> cells_of_;
  std::vector<std::string> header_;
  std::map<std::int64_t, std::vector<std::string>> rows_;
};

NamedCells class_cells(const ScoreRules& rules, const Fields& predicted) {
  NamedCells cells = {{"prediction", join(called_classes(predicted, rules), "|")}};
  const std::vector<double> probabilities = values_of(predicted[kProbabilities]);
  for (std::size_t label = 0; label < probabilities.size(); ++label) {
    cells.emplace_back(rules.classes[label], csv_number(probabilities[label]));
  }
  if (const at::Tensor chosen = chosen_thresholds(predicted, rules); chosen.defined()) {
    const std::vector<double> thresholds = values_of(chosen);
    for (std::size_t label = 0; label < (rules.multi_label ? thresholds.size() : 1); ++label) {
      cells.emplace_back(threshold_header(rules.multi_label, rules.classes[label]),
                         csv_number(thresholds[label]));
    }
  }
  return cells;
}

std::unique_ptr<PredictionWriter> wide_writer(const Study& study, const Destination& destination,
                                              std::function<NamedCells(const Fields&)> cells_of) {
  if (destination.purpose == Purpose::prediction) {
    require_file_name(destination.path);
  } else if (destination.purpose != Purpose::out_of_fold) {
    return nullptr;
  }
  return std::make_unique<WideTableWriter>(study, destination, std::move(cells_of));
}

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
  if (format != "long" || destination.purpose != Purpose::prediction) {
    return wide_writer(study, destination, std::bind_front(class_cells, rules));
  }
  require_file_name(destination.path);
  require_distinct_ids(study, rules.classes.front());
  return std::make_unique<LongTableWriter>(study, destination.path, rules.classes);
}

std::unique_ptr<PredictionWriter> number_writer(const Study& study,
                                                const Destination& destination) {
  return wide_writer(study, destination, [](const Fields& predicted) {
    return NamedCells{{"prediction", csv_number(predicted[kNumber].item<double>())}};
  });
}

void require_file_name(const Path& out) {
  if (std::filesystem::is_directory(out)) {
    throw InputError("--out: {} is a folder; expected the name of a file", out.string());
  }
}

}  // namespace fovea::classify
