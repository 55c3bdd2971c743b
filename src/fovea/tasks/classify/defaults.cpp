#include "fovea/tasks/classify/defaults.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/text/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/study/fitted_range.h"
#include "fovea/tasks/classify/data/channels.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

bool all_images(const Study& study, const std::function<bool(const ImageFacts&)>& holds) {
  return std::ranges::all_of(study.all(),
                             [&](std::int64_t index) { return holds(study[index].facts()); });
}

/// The side of a square with the median image's area.
std::int64_t typical_side(const Study& study) {
  std::vector<std::int64_t> areas = study.all();
  for (std::int64_t& index : areas) {
    index = study[index].facts().height * study[index].facts().width;
  }
  std::ranges::sort(areas);
  return std::llround(std::sqrt(areas[areas.size() / 2]));
}

/// A transformer takes whole patches, and needs many, so for it small images are enlarged.
std::int64_t suitable_side(const ModelOptions& model, std::int64_t typical, std::int64_t largest) {
  const nn::BackboneFacts& backbone = nn::backbone_facts(model.model);
  if (!backbone.is_transformer()) {
    return std::clamp<std::int64_t>(typical, 8, largest);
  }
  const std::int64_t patch = backbone.stages.front().stride;
  return std::clamp(4 * typical, patch, model.largest_transformer_side.value_or(largest)) / patch *
         patch;
}

/// By two kinds of haemorrhage among the labels, or by the body part that most headers name.
bool is_head_ct(const Study& study) {
  const auto is_haemorrhage = [](const std::string& name) {
    return name != "any" && std::ranges::count(head_ct_labels(), lowercase(name)) > 0;
  };
  const auto shows_head = [](const Case& listed) {
    const std::string part = lowercase(listed.facts().dicom.value_or(DicomInfo()).body_part);
    return part == "head" || part == "brain" || part == "skull";
  };
  return std::ranges::count_if(study.classes, is_haemorrhage) >= 2 ||
         2 * std::ranges::count_if(study.cases, shows_head) > study.size();
}

/// From random weights, learned windows and their max head learn far more slowly than fixed ones.
std::string suitable_window(const Study& study, bool from_trained_weights) {
  if (!all_images(study,
                  [](const ImageFacts& f) { return f.dicom && f.dicom->modality == "CT"; }) ||
      all_images(study, [](const ImageFacts& f) { return colour_channels(f) > 1; })) {
    return "header";
  }
  return are_head_ct_labels(study.classes) && from_trained_weights ? "learned" : "fixed";
}

/// ImageNet's figures suit only values that span their scale, which 16-bit files seldom do.
std::string suitable_normalization(const ModelOptions& model, const Study& study,
                                   bool from_imagenet) {
  if (model.window == "learned") {
    return "none";
  }
  const bool spans_scale = model.window == "fixed" || all_images(study, [&](const ImageFacts& f) {
                             return f.type == at::kByte || (f.dicom && model.window == "header");
                           });
  return from_imagenet && spans_scale && model.channels == 3 ? "imagenet" : "data";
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
  const bool ct = model.window == "fixed" || model.window == "learned";
  if (ct && model.window_levels.empty() && !is_head_ct(study)) {
    // Lung, soft tissue and bone.
    model.window_levels = {"-600/1500", "40/400", "400/1800"};
  }
  choose_the_rest(model);

  const bool on_cpu = machine.device.is_cpu();
  const std::int64_t largest = ct ? (on_cpu ? 256 : 512) : (on_cpu && !start.imagenet ? 128 : 224);
  model.image_size = model.image_size.value_or(suitable_side(model, typical_side(study), largest));
  if (model.normalize.empty() && model.mean.empty()) {
    model.normalize = suitable_normalization(model, study, start.imagenet);
  }
}

void suggest_settings(const Plan& plan, const ModelOptions& model, const std::string& method,
                      std::int64_t training_samples, bool from_trained_weights) {
  if (method == "probe") {
    plan.take_no_steps();
    return;
  }
  TrainSettings& settings = plan.settings;
  const OptionSet& options = plan.options;
  options.suggest(settings.batch_size, training_samples < 256 ? 16 : 32);
  const std::int64_t steps_per_epoch = (training_samples - 1) / settings.batch_size + 1;
  plan.suggest_epochs(from_trained_weights
                          ? std::clamp<std::int64_t>(300 / steps_per_epoch, 5, 10)
                          : std::clamp<std::int64_t>(600 / steps_per_epoch, 5, 30));

  OptimizerSettings& optimizer = settings.optimizer;
  const bool sgd = optimizer.name == "sgd";
  // A pretrained transformer forgets at rates that a convolutional network takes well.
  const double care = from_trained_weights && nn::backbone_facts(model.model).is_transformer()
                          ? 0.02
                      : method == "fine-tune" ? 0.4
                                              : 1;
  options.suggest(optimizer.lr,
                  care * (from_trained_weights ? (sgd ? 1e-2 : 5e-4) : (sgd ? 2e-2 : 1e-3)));
  if (model.window == "learned") {
    // A window's slope is about 0.01 or less, so ordinary steps would wipe it out at once.
    options.suggest(optimizer.groups, std::vector{fmt::format("features.wso_conv.weight:lr={:.3g}",
                                                              optimizer.lr / 100)});
  }
}

std::vector<TaskDefault> settings_defaults() {
  return {{"epochs", "", "5 to 30, more for less data; 5 to 10 from trained weights"},
          {"batch-size", "", "32; 16 for under 256 images"},
          {"lr", "",
           "0.001, or 0.0005 from trained weights; with sgd, 0.02 and 0.01; less for fine-tune and "
           "transformers"},
          {"precision", "auto"}};
}

void measure_images(Preprocessing& images, const ModelOptions& model, const Study& study,
                    const Indices& training) {
  if (images.value_range.empty() && !images.reads_hounsfield()) {
    images.value_range =
        fit_range(study.facts(training), RangeScope::unscaled, RangeRule::extremes);
  }
  if (model.normalize != "data" || !model.mean.empty()) {
    return;
  }
  const std::int64_t count = std::min<std::int64_t>(std::ssize(training), 256);
  const std::vector<std::int64_t> chosen = Random(Key(0)).permutation(std::ssize(training));
  std::vector<Moments> moments(count);
  for_each_index(count, [&](std::int64_t at) {
    const SingleThreaded repeatable;
    const Image image = study.image(training[chosen[at]]);
    const std::int64_t frame = Random(Key(at)).integer(0, images.used_frames(image.frames()));
    moments[at] = channel_moments(prepare_image(frame_of(image, frame), images));
  });
  Normalization fitted = fit_normalization(moments, false, 1e-7);
  images.mean = std::move(fitted.mean);
  images.standard_deviation = std::move(fitted.standard_deviation);
}

}  // namespace fovea::classify
