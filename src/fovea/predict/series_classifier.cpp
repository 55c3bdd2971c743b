#include <algorithm>

#include "fovea/predict/conversion.h"
#include "fovea/predict/session.h"
#include "fovea/tasks/series/ensemble.h"
#include "fovea/tasks/series/prediction.h"

namespace fovea::predict {
namespace {

series::Scans scans_of(const std::vector<Pixels>& slices) {
  const bool has_positions = std::ranges::any_of(
      slices, [](const Pixels& slice) { return slice.dicom && slice.dicom->position; });
  series::Scans scans;
  for (const Pixels& slice : slices) {
    const DicomHeader header =
        has_positions ? slice.dicom.value_or(DicomHeader())
                      : DicomHeader{.position = static_cast<double>(scans.slices.size())};
    scans.slices.push_back({.image = slice.name,
                            .path = slice.name,
                            .series = header.series.empty() ? "unnamed" : header.series,
                            .position = header.position});
  }
  series::group_series(scans, false);
  require_no_errors(scans.findings);
  return scans;
}

}  // namespace

struct SeriesClassifier::State {
  Machine machine;
  std::vector<series::SeriesModel> models;
};

SeriesClassifier::SeriesClassifier(const std::filesystem::path& model, const LoadOptions& options)
    : state_(with_public_errors([&] {
        const ModelRequest request = open_models(model, options, series::kTaskName);
        State state{request.machine, series::load_series_ensemble(request)};
        for (series::SeriesModel& member : state.models) {
          member.slice_classifier =
              classify::load_classifier(member.spec.slice_model, request.machine.device);
        }
        return std::make_shared<State>(std::move(state));
      })) {}

const std::vector<std::string>& SeriesClassifier::classes() const {
  return state_->models.front().spec.classes;
}

std::vector<Classification> SeriesClassifier::predict(const std::vector<Pixels>& slices,
                                                      const ViewOptions& options) const {
  return run_on(state_->machine, [&] {
    series::PredictOptions own;
    classify::CatalogOptions unused;
    OptionSet declared;
    series::declare_slice_options(declared, own, unused);
    give(declared, "views", options.views);

    std::vector<Image> decoded(slices.size());
    std::ranges::transform(slices, decoded.begin(), to_image);
    const series::Scans scans = scans_of(slices);
    const at::Tensor probabilities = series::series_probabilities(
        state_->models, scans, scans.series,
        {.machine = state_->machine,
         .views = own.views,
         .view_seed = options.seed,
         .decoded = [&](std::int64_t slice) { return decoded[slice]; }});
    return to_classifications(
        {.classes = classes(), .probabilities = probabilities, .multi_label = true},
        state_->models.front().spec.scoring.threshold);
  });
}

}  // namespace fovea::predict
