#include "fovea/tasks/series/ensemble.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::series {
namespace {

using Members = std::vector<const SeriesModel*>;

class EnsembleRun {
 public:
  EnsembleRun(const Scans& scans, const std::vector<Series>& series,
              const EnsembleSettings& settings, std::int64_t classes)
      : scans_(scans),
        series_(series),
        settings_(settings),
        sums_(at::zeros({std::ssize(scans.slices), classes}, at::kDouble)) {}

  const at::Tensor& sums() const { return sums_; }

  void add_from_stored(const Members& models) {
    const auto predict = [&](std::int64_t index) -> Parcel {
      const at::Tensor features = scans_.stored_features(series_[index]);
      std::vector<at::Tensor> each;
      for (const SeriesModel* model : models) {
        each.push_back(probabilities(*model, features.slice(1, 0, settings_.views)));
      }
      return {{{"sum", at::stack(each).sum(0)}}};
    };
    share_out(
        models.empty() ? 0 : std::ssize(series_), Audience::all, predict,
        [&](std::int64_t index, const Parcel& all) { add(series_[index], all.tensors["sum"]); });
  }

  // Each image is decoded once, and goes once through each different slice model.
  void add_from_images(const Members& models, std::int64_t seed) {
    std::vector<const ModelFile*> distinct;
    std::vector<classify::Classifier> classifiers;
    std::map<const SeriesModel*, std::size_t> source;
    std::int64_t views = 1;
    for (const SeriesModel* model : models) {
      const ModelFile& file = model->spec.slice_model;
      const auto known = std::ranges::find_if(
          distinct, [&](const ModelFile* other) { return same_slice_model(file, *other); });
      source[model] = static_cast<std::size_t>(known - distinct.begin());
      if (known == distinct.end()) {
        distinct.push_back(&file);
        classifiers.push_back(model->slice_classifier.network
                                  ? model->slice_classifier
                                  : classify::load_classifier(file, settings_.machine.device));
      }
      views = std::max(views, views_of(*model));
    }
    stream_features(classifiers, views, seed, [&](const Series& members, const auto& features) {
      for (const SeriesModel* model : models) {
        add(members, probabilities(*model, features[source[model]].slice(1, 0, views_of(*model))));
      }
    });
  }

 private:
  std::int64_t views_of(const SeriesModel& model) const {
    return settings_.views.value_or(model.spec.views);
  }

  std::vector<classify::Record> records_in_order() const {
    std::vector<classify::Record> records;
    for (const Series& members : series_) {
      std::ranges::transform(members, std::back_inserter(records), [&](std::int64_t index) {
        const classify::SliceInfo& slice = scans_.slices[index];
        return classify::Record{.name = slice.image, .file = slice.path, .origin = slice.image};
      });
    }
    return records;
  }

  std::function<Image(std::int64_t)> decoded_in_order() const {
    if (!settings_.decoded) {
      return nullptr;
    }
    Series slices;
    for (const Series& members : series_) {
      slices.insert(slices.end(), members.begin(), members.end());
    }
    return [this, slices](std::int64_t record) { return settings_.decoded(slices[record]); };
  }

  // Hands `consume` each series as soon as it is whole, with each classifier's features.
  void stream_features(
      const std::vector<classify::Classifier>& classifiers, std::int64_t views, std::int64_t seed,
      const std::function<void(const Series&, const std::vector<at::Tensor>&)>& consume) const {
    std::vector<at::Tensor> pending(classifiers.size());
    auto next = series_.begin();
    const auto take_batch = [&](std::int64_t, const std::vector<classify::Outputs>& outputs) {
      for (std::size_t index = 0; index < pending.size(); ++index) {
        const at::Tensor& fresh = outputs[index].features;
        pending[index] = pending[index].defined() ? at::cat({pending[index], fresh}) : fresh;
      }
      for (; next != series_.end() && pending.front().size(0) >= std::ssize(*next); ++next) {
        std::vector<at::Tensor> whole(pending.size());
        for (std::size_t index = 0; index < pending.size(); ++index) {
          whole[index] = pending[index].slice(0, 0, std::ssize(*next));
          pending[index] = pending[index].slice(0, std::ssize(*next));
        }
        consume(*next, whole);
      }
    };
    classify::run_classifiers(classifiers, records_in_order(),
                              {.machine = settings_.machine,
                               .views = static_cast<int>(views),
                               .seed = seed,
                               .batch_size = settings_.batch_size,
                               .accept_truncated = settings_.accept_truncated,
                               .decoded = decoded_in_order()},
                              take_batch);
  }

  // `features`: [slices, views, F].
  at::Tensor probabilities(const SeriesModel& model, const at::Tensor& features) const {
    const at::NoGradGuard no_gradients;
    const Autocast autocast(settings_.machine);
    const at::Tensor input = padded_rows(features.flatten(1), 0).to(settings_.machine.device);
    const at::Tensor logits = model.network->forward(input.unsqueeze(0))[0].cpu();
    return classify::probabilities_of(logits.slice(0, 0, features.size(0)), true);
  }

  void add(const Series& members, const at::Tensor& values) {
    sums_.index_add_(0, at::tensor(members), values);
  }

  const Scans& scans_;
  const std::vector<Series>& series_;
  const EnsembleSettings& settings_;
  at::Tensor sums_;
};

}  // namespace

at::Tensor series_probabilities(const std::vector<SeriesModel>& models, const Scans& scans,
                                const std::vector<Series>& series,
                                const EnsembleSettings& settings) {
  const classify::FeatureFile* file = scans.files.empty() ? nullptr : scans.files.front().get();
  const ModelFile stored = file != nullptr ? file->slice_model() : ModelFile();
  Members on_stored;
  std::map<std::int64_t, Members> on_images;
  for (const SeriesModel& model : models) {
    const ModelSpec& spec = model.spec;
    if (file != nullptr && file->width() == spec.features &&
        settings.views.value_or(1) <= file->views() && same_slice_model(stored, spec.slice_model)) {
      on_stored.push_back(&model);
      continue;
    }
    if (file != nullptr) {
      log_warning(fmt::format(
          "{}: these are not the features that {} needs, so the images are read where they were",
          file->path().string(), spec.slice_model.path.string()));
    }
    on_images[settings.view_seed.value_or(spec.view_seed)].push_back(&model);
  }
  EnsembleRun run(scans, series, settings, std::ssize(models.front().spec.classes));
  run.add_from_stored(on_stored);
  for (const auto& [seed, members] : on_images) {
    run.add_from_images(members, seed);
  }
  return run.sums() / std::ssize(models);
}

}  // namespace fovea::series
