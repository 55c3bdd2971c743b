#include "fovea/tasks/classify/defaults.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/data/batch/parallel.h"
#include "fovea/tasks/classify/data/checks.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

bool all_images(const Study& study, const std::function<bool(const ImageFacts&)>& holds) {
  return std::ranges::all_of(study.all(),
                             [&](std::int64_t index) { return holds(study.images->facts(index)); });
}

/// The side of a square with the median image's area.
std::int64_t typical_side(const Study& study) {
  std::vector<std::int64_t> areas = study.all();
  for (std::int64_t& index : areas) {
    index = study.images->facts(index).height * study.images->facts(index).width;
  }
  std::ranges::sort(areas);
  return std::llround(std::sqrt(areas[areas.size() / 2]));
}

/// From random weights, learned windows and their max head learn far more slowly than fixed ones.
std::string suitable_window(const Study& study, bool from_trained_weights) {
  if (!all_images(study,
                  [](const ImageFacts& f) { return f.dicom && f.dicom->modality == "CT"; })) {
    return "header";
  }
  const bool head_ct = sorted_names(study.classes) == sorted_names(head_ct_labels());
  return head_ct && from_trained_weights ? "learned" : "fixed";
}

/// ImageNet's figures suit only values that span their scale, which 16-bit files seldom do.
std::string suitable_normalisation(const ModelOptions& model, const Study& study,
                                   bool from_imagenet) {
  if (model.window == "learned") {
    return "none";
  }
  const bool spans_scale = model.window == "fixed" || all_images(study, [&](const ImageFacts& f) {
                             return f.type == at::kByte || (f.dicom && model.window == "header");
                           });
  return from_imagenet && spans_scale && model.channels == 3 ? "imagenet" : "data";
}

std::vector<double> range_of_unscaled(const Study& study,
                                      const std::vector<std::int64_t>& indices) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const std::int64_t index : indices) {
    const ImageFacts& facts = study.images->facts(index);
    if (facts.full_scale == 0) {
      low = std::min(low, facts.minimum);
      high = std::max(high, facts.maximum);
    }
  }
  return low < high ? std::vector{low, high} : std::vector<double>();
}

}  // namespace

void choose_model(ModelOptions& model, const Study& study, const Machine& machine,
                  const StartingPoint& start) {
  model.model = model.model.empty() ? "resnet18" : model.model;
  model.window = model.window.empty() ? suitable_window(study, start.trained) : model.window;
  if (model.head.empty()) {
    model.head = model.window == "learned" ? "max" : "average";
  }
  model.channels = model.channels.value_or(usual_channels(study));
  choose_the_rest(model);

  const bool on_cpu = machine.device.is_cpu();
  const bool ct = model.window == "fixed" || model.window == "learned";
  const std::int64_t largest = ct ? (on_cpu ? 256 : 512) : (on_cpu && !start.imagenet ? 128 : 224);
  model.image_size =
      model.image_size.value_or(std::clamp<std::int64_t>(typical_side(study), 8, largest));
  if (model.normalize.empty() && model.mean.empty()) {
    model.normalize = suitable_normalisation(model, study, start.imagenet);
  }
}

void suggest_settings(TrainingSession& session, const ModelOptions& model,
                      std::int64_t training_samples, bool from_trained_weights) {
  TrainSettings& settings = session.settings();
  const OptionSet& options = session.options();
  options.suggest(settings.batch_size, training_samples < 256 ? 16 : 32);
  const std::int64_t steps_per_epoch = (training_samples - 1) / settings.batch_size + 1;
  session.suggest_epochs(from_trained_weights
                             ? std::clamp<std::int64_t>(300 / steps_per_epoch, 5, 10)
                             : std::clamp<std::int64_t>(600 / steps_per_epoch, 5, 30));

  OptimizerSettings& optimizer = settings.optimizer;
  const bool sgd = optimizer.name == "sgd";
  options.suggest(optimizer.lr, from_trained_weights ? (sgd ? 1e-2 : 5e-4) : (sgd ? 2e-2 : 1e-3));
  if (model.window == "learned") {
    // A window's slope is about 0.01 or less, so ordinary steps would wipe it out at once.
    options.suggest(optimizer.groups, std::vector{fmt::format("features.wso_conv.weight:lr={:.3g}",
                                                              optimizer.lr / 100)});
  }
}

void measure_images(Preprocessing& images, const ModelOptions& model, const Study& study,
                    const std::vector<std::int64_t>& training) {
  if (images.value_range.empty() && !images.reads_hounsfield()) {
    images.value_range = range_of_unscaled(study, training);
  }
  if (model.normalize != "data" || !model.mean.empty()) {
    return;
  }
  const std::int64_t count = std::min<std::int64_t>(std::ssize(training), 256);
  const std::vector<std::int64_t> chosen = Random(Key(0)).permutation(std::ssize(training));
  std::vector<at::Tensor> moments(count);
  for_each_index(count, [&](std::int64_t at) {
    const SingleThreaded repeatable;
    const at::Tensor input =
        prepare_image(study.images->whole(training[chosen[at]]), images).to(at::kDouble);
    moments[at] = at::stack({input.mean({1, 2}), input.square().mean({1, 2})});
  });
  const at::Tensor mean_moments = at::stack(moments).mean(0);
  const auto moment = mean_moments.accessor<double, 2>();
  images.mean.resize(images.channels);
  images.deviation.resize(images.channels);
  for (std::int64_t channel = 0; channel < images.channels; ++channel) {
    const double variance = moment[1][channel] - moment[0][channel] * moment[0][channel];
    images.mean[channel] = moment[0][channel];
    images.deviation[channel] = variance > 1e-14 ? std::sqrt(variance) : 1;
  }
}

}  // namespace fovea::classify
