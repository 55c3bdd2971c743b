#include "fovea/tasks/series/ensemble.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/series/reader.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::series {
namespace {

/// The images that stored features were made from, in the order of `slices`.
Study images_behind(const Study& study, const Indices& slices) {
  Cases images;
  images.reserve(slices.size());
  for (const std::int64_t slice : slices) {
    images.push_back(
        {.name = study[slice].name,
         .images = {{kMainImage, study.reader<SliceReader>().image_source(study[slice])}},
         .detail = classify::Record()});
  }
  return study_in_memory(std::make_shared<classify::SliceImageReader>(), std::move(images));
}

}  // namespace

void declare_views_option(OptionSet& options, std::optional<std::int64_t>& views) {
  options.heading("Slices");
  options.add("views", views, "How many views of each slice the series model reads")
      .range(1, 64)
      .default_is("as many as its training features had");
}

SeriesEnsemble::SeriesEnsemble(const std::vector<ModelFile>& files,
                               const EnsembleSettings& settings)
    : settings_(settings) {
  const at::Device device = settings.machine.device;
  for (const ModelFile& file : files) {
    SeriesModel model{.spec = to_model_spec(file)};
    model.network = trained_network<Network>(without_slice_tensors(file.weights), file.path, device,
                                             model.spec.features, std::ssize(model.spec.classes));
    const auto same = std::ranges::find_if(members_, [&](const SeriesModel& other) {
      return same_slice_model(other.spec.slice_model, model.spec.slice_model);
    });
    model.slice_classifier = same != members_.end()
                                 ? same->slice_classifier
                                 : classify::load_classifier(model.spec.slice_model, device);
    members_.push_back(std::move(model));
  }
}

SeriesEnsemble SeriesEnsemble::with_views(std::optional<std::int64_t> views,
                                          std::optional<std::int64_t> seed) const {
  SeriesEnsemble other = *this;
  other.settings_.views = views;
  other.settings_.view_seed = seed;
  return other;
}

bool SeriesEnsemble::reads_stored(const SeriesModel& model, const Study& study) const {
  const auto& reader = study.reader<SliceReader>();
  const classify::FeatureFile* file = reader.first_file();
  return file != nullptr && settings_.views.value_or(1) <= file->views() &&
         same_slice_model(reader.slice_model(), model.spec.slice_model);
}

Findings SeriesEnsemble::check(const Study& study, const Indices& indices) const {
  const std::vector<Series> series = series_of(study, indices);
  Findings findings = order_findings(study, indices);
  const auto& reader = study.reader<SliceReader>();
  const classify::FeatureFile* file = reader.first_file();
  if (file == nullptr) {
    append(findings,
           classify::input_findings(*first().slice_classifier.spec, study, joined_series(series)));
    return findings;
  }
  const bool knows_images = std::ranges::none_of(
      indices, [&](std::int64_t slice) { return reader.image_source(study[slice]).path.empty(); });
  for (const SeriesModel& model : members_) {
    if (!reads_stored(model, study)) {
      findings.push_back({FindingKind::unsuited,
                          knows_images ? Severity::warning : Severity::error,
                          fmt::format("{}: these are not the features that {} needs{}",
                                      file->path().string(), model.spec.slice_model.path.string(),
                                      knows_images ? ", so the images are read where they were"
                                                   : "; give the images in their place"),
                          {file->path().string()}});
    }
  }
  return findings;
}

at::Tensor SeriesEnsemble::probabilities(const SeriesModel& model,
                                         const at::Tensor& features) const {
  const at::NoGradGuard no_gradients;
  const Autocast autocast(settings_.machine);
  const at::Tensor input = padded_rows(features.flatten(1), 0).to(settings_.machine.device);
  const at::Tensor logits = model.network->forward(input.unsqueeze(0))[0].cpu();
  return classify::probabilities_of(logits.slice(0, 0, features.size(0)), true);
}

void SeriesEnsemble::add_from_stored(const Members& models, const Study& study,
                                     const std::vector<Series>& series, at::Tensor& sums) const {
  const auto predict_series = [&](std::int64_t index) -> Parcel {
    const at::Tensor features = stored_features(study, series[index]).slice(1, 0, settings_.views);
    std::vector<at::Tensor> each(models.size());
    std::ranges::transform(models, each.begin(), [&](const SeriesModel* model) {
      return probabilities(*model, features);
    });
    return {{{"sum", at::stack(each).sum(0)}}};
  };
  share_out(std::ssize(series), Audience::all, predict_series,
            [&](std::int64_t index, const Parcel& all) {
              sums.index_add_(0, at::tensor(series[index]), all.tensors["sum"]);
            });
}

// Each image goes once through each different slice model.
void SeriesEnsemble::add_from_images(const Members& models, std::int64_t seed, const Study& study,
                                     const std::vector<Series>& series, at::Tensor& sums) const {
  std::vector<classify::Classifier> classifiers;
  std::map<const classify::Network*, std::size_t> sources;
  std::int64_t views = 1;
  for (const SeriesModel* model : models) {
    if (sources.emplace(model->slice_classifier.network.get(), classifiers.size()).second) {
      classifiers.push_back(model->slice_classifier);
    }
    views = std::max(views, views_of(*model));
  }

  std::vector<std::vector<at::Tensor>> pending(classifiers.size());
  auto next = series.begin();
  const auto take_slice = [&](std::int64_t /*slice*/,
                              const std::vector<classify::Outputs>& outputs) {
    for (std::size_t source = 0; source < pending.size(); ++source) {
      pending[source].push_back(outputs[source].features);
    }
    if (pending.front().size() < next->size()) {
      return;
    }
    for (const SeriesModel* model : models) {
      const at::Tensor features =
          at::stack(pending[sources.at(model->slice_classifier.network.get())]);
      sums.index_add_(0, at::tensor(*next),
                      probabilities(*model, features.slice(1, 0, views_of(*model))));
    }
    pending.assign(classifiers.size(), {});
    ++next;
  };
  const classify::RunSettings run{.machine = settings_.machine,
                                  .views = static_cast<int>(views),
                                  .seed = seed,
                                  .batch_size = settings_.batch_size};
  if (study.reader<SliceReader>().first_file() == nullptr) {
    classify::run_classifiers(classifiers, study, joined_series(series), run, take_slice);
  } else {
    const Study images = images_behind(study, joined_series(series));
    classify::run_classifiers(classifiers, images, images.all(), run, take_slice);
  }
}

void SeriesEnsemble::predict(const Study& study, const Indices& indices, Purpose /*purpose*/,
                             const PredictionSink& sink) const {
  Members on_stored;
  std::map<std::int64_t, Members> on_images;
  for (const SeriesModel& model : members_) {
    (reads_stored(model, study) ? on_stored
                                : on_images[settings_.view_seed.value_or(model.spec.view_seed)])
        .push_back(&model);
  }
  const std::vector<Series> series = series_of(study, indices);
  at::Tensor sums = at::zeros({study.size(), std::ssize(first().spec.classes)}, at::kDouble);
  if (!on_stored.empty()) {
    add_from_stored(on_stored, study, series, sums);
  }
  for (const auto& [seed, models] : on_images) {
    add_from_images(models, seed, study, series, sums);
  }
  sums /= std::ssize(members_);
  for (const std::int64_t slice : indices) {
    sink(slice, {{classify::kProbabilities, sums[slice]}});
  }
}

}  // namespace fovea::series
