#include "fovea/tasks/series/scans.h"

#include <ATen/ATen.h>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/scores/prediction_writer.h"
#include "fovea/tasks/series/reader.h"
#include "fovea/tasks/series/series.h"
#include "fovea/workflow/predict/outputs.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::series {
namespace {

/// The series of `slices`, each as positions in that list.
std::vector<Indices> rows_by_scan(const Study& study, const Indices& slices) {
  std::vector<std::int64_t> row_of(study.cases.size(), -1);
  for (std::int64_t row = 0; row < std::ssize(slices); ++row) {
    row_of[slices[row]] = row;
  }
  std::vector<Indices> scans = series_of(study, slices);
  for (Indices& scan : scans) {
    std::ranges::transform(scan, scan.begin(), [&](std::int64_t slice) { return row_of[slice]; });
    std::erase(scan, -1);
  }
  return scans;
}

class TablesWriter : public PredictionWriter {
 public:
  TablesWriter(const Study& study, std::unique_ptr<PredictionWriter> slices,
               classify::ScoreRules rules, Path path)
      : study_(study),
        slices_(std::move(slices)),
        rules_(std::move(rules)),
        path_(std::move(path)) {}

  void add(std::int64_t index, const Fields& predicted) override {
    slices_->add(index, predicted);
    indices_.push_back(index);
    probabilities_.push_back(predicted[classify::kProbabilities]);
  }

  Json commit() override {
    std::vector<std::string> header = {"scan", "slices", "prediction"};
    header.insert(header.end(), rules_.classes.begin(), rules_.classes.end());
    CsvWriter table(path_, header);
    const at::Tensor all = at::stack(probabilities_);
    for (const Indices& rows : rows_by_scan(study_, indices_)) {
      const at::Tensor highest = all.index_select(0, at::tensor(rows)).amax(0);
      const Case& first = study_[indices_[rows.front()]];
      const std::string& given = classify::record_of(first).series;
      std::vector<std::string> cells = {
          given.empty() ? first.name : given, std::to_string(rows.size()),
          join(called_classes({{classify::kProbabilities, highest}}, rules_), "|")};
      for (const double probability : values_of(highest)) {
        cells.push_back(csv_number(probability));
      }
      table.write_row(cells);
    }
    table.commit();
    Json keys = slices_->commit();
    keys["scans_file"] = path_.string();
    return keys;
  }

 private:
  const Study& study_;
  std::unique_ptr<PredictionWriter> slices_;
  classify::ScoreRules rules_;
  Path path_;
  Indices indices_;
  std::vector<at::Tensor> probabilities_;
};

}  // namespace

void SliceScorer::describe(Json& result, const Resampling& resampling, Findings& findings) const {
  ClassScorer::describe(result, resampling, findings);
  std::vector<at::Tensor> probabilities;
  std::vector<at::Tensor> targets;
  Resampling by_scan{.resamples = resampling.resamples, .seed = resampling.seed};
  for (const Indices& rows : rows_by_scan(study(), indices())) {
    const at::Tensor own = scored().targets.index_select(0, at::tensor(rows));
    probabilities.push_back(scored().probabilities.index_select(0, at::tensor(rows)).amax(0));
    targets.push_back(own.amax(0));
    by_scan.groups.push_back(resampling.groups[rows.front()]);
  }
  result["series"] = targets.size();
  result["scans"] = scores_with_intervals(of_rows({at::stack(probabilities), at::stack(targets)},
                                                  at::ones({std::ssize(targets)}, at::kDouble)),
                                          by_scan);
}

std::unique_ptr<PredictionWriter> tables_writer(const Study& study, const Destination& destination,
                                                const classify::ScoreRules& rules,
                                                const std::string& format) {
  std::unique_ptr<PredictionWriter> slices =
      classify::table_writer(study, destination, rules, format);
  if (slices == nullptr) {
    return nullptr;
  }
  return std::make_unique<TablesWriter>(
      study, std::move(slices), rules,
      destination.purpose == Purpose::out_of_fold
          ? destination.path / kOutOfFoldScans
          : table_beside(destination.path, "scans", "scan,slices,", destination.overwrite));
}

}  // namespace fovea::series
