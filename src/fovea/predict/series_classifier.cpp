#include <algorithm>

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/series/ensemble.h"
#include "fovea/tasks/series/reader.h"

namespace fovea::predict {
namespace {

Cases slice_cases(const std::vector<Pixels>& slices) {
  const bool has_positions = std::ranges::any_of(
      slices, [](const Pixels& slice) { return slice.dicom && slice.dicom->position; });
  Cases cases;
  for (const Pixels& slice : slices) {
    const DicomHeader header = has_positions
                                   ? slice.dicom.value_or(DicomHeader())
                                   : DicomHeader{.position = static_cast<double>(cases.size())};
    cases.push_back(to_case(slice));
    // A position of the record's own would overrule the header's orientation and phase.
    cases.back().detail =
        classify::Record{.series = header.series.empty() ? "unnamed" : header.series,
                         .position = has_positions ? std::nullopt : header.position};
  }
  return cases;
}

}  // namespace

struct SeriesClassifier::State {
  Machine machine;
  series::SeriesEnsemble models;
};

SeriesClassifier::SeriesClassifier(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const Job job = open_models(model, options, series::kTaskName);
        return std::make_shared<State>(State{job.machine, {job.models, {.machine = job.machine}}});
      })) {}

const std::vector<std::string>& SeriesClassifier::classes() const {
  return state_->models.first().spec.classes;
}

std::vector<Classification> SeriesClassifier::predict(const std::vector<Pixels>& slices,
                                                      const ViewOptions& options) const {
  return run_on(state_->machine, [&] {
    std::optional<std::int64_t> views;
    OptionSet declared;
    series::declare_views_option(declared, views);
    give(declared, "views", options.views);
    return classify_cases(
        state_->models.with_views(views, options.seed),
        study_in_memory(std::make_shared<series::SliceReader>(), slice_cases(slices)),
        state_->models.first().spec.rules());
  });
}

}  // namespace fovea::predict
