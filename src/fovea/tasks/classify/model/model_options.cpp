#include "fovea/tasks/classify/model/model_options.h"

#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea::classify {
namespace {

template <typename Field, typename Value>
void choose(Field& field, const Value& value) {
  if (field == Field()) {
    field = value;
  }
}

std::vector<Window> parse_windows(const std::vector<std::string>& levels) {
  std::vector<Window> windows;
  for (const std::string& level : levels) {
    const std::vector<std::string> parts = split(level, '/');
    const Window window{parse_real(trim(parts.front())).value_or(NAN),
                        parse_real(trim(parts.back())).value_or(NAN)};
    if (parts.size() != 2 || !std::isfinite(window.center + window.width) || window.width < 1) {
      throw InputError("--window-levels: '{}' is not CENTRE/WIDTH, with a width from 1", level);
    }
    windows.push_back(window);
  }
  return windows;
}

void set_normalization(Preprocessing& images, const ModelOptions& model) {
  images.per_image = model.normalize == "image";
  if (model.normalize == "imagenet") {
    const nn::BackboneFacts& facts = nn::backbone_facts(model.model);
    images.mean.assign(facts.mean.begin(), facts.mean.end());
    images.standard_deviation.assign(facts.standard_deviation.begin(),
                                     facts.standard_deviation.end());
  } else if (model.normalize == "ultrasound") {
    images.mean = {0.168, 0.174, 0.182};
    images.standard_deviation = {0.159, 0.160, 0.162};
  }
  if (model.mean.empty() != model.standard_deviation.empty()) {
    throw InputError("--mean and --std go together");
  }
  if (!model.mean.empty()) {
    images.per_image = false;
    images.mean = model.mean;
    images.standard_deviation = model.standard_deviation;
  }
  for (const std::size_t count : {images.mean.size(), images.standard_deviation.size()}) {
    if (count != 1 && count != static_cast<std::size_t>(images.channels)) {
      throw InputError("--normalize, --mean and --std: found {} values for {} channels", count,
                       images.channels);
    }
  }
}

}  // namespace

void declare_input_options(OptionSet& options, ModelOptions& model) {
  options.heading("Images");
  options.add("image-size", model.image_size, "The side of the network's square input")
      .range(8, kMaxInputSide)
      .default_is("suits the images and the device")
      .common();
  options
      .add("fit", model.fit,
           "How an image becomes square: stretch it, crop the middle 7/8 of its shorter side, or "
           "pad it")
      .choices({"stretch", "crop", "pad"})
      .default_is("stretch; pad for CT; crop with --augment reference");
  options
      .add("window", model.window,
           "DICOM values: through the header's window, fixed or learned windows, or none")
      .choices({"header", "fixed", "learned", "none"})
      .default_is("header; fixed for CT; learned for head CT from trained weights");
  options.add("window-levels", model.window_levels, "Fixed or learned windows, in Hounsfield units")
      .placeholder("CENTRE/WIDTH")
      .comma_separated()
      .default_is("brain, blood and bone for head CT; lung, soft tissue and bone for other CT");
  options
      .add("value-range", model.value_range,
           "The values that count as 0 and 1 in float and signed images")
      .placeholder("LOW,HIGH")
      .default_is("the extremes of the training images");
  options
      .add("normalize", model.normalize,
           "Whose mean and standard deviation scale the input: the training data's, each image's "
           "own, ImageNet's, or those of HTNet's ultrasound")
      .choices({"data", "image", "imagenet", "ultrasound", "none"})
      .default_is("data; imagenet for ImageNet weights");
  options.add("mean", model.mean, "In place of --normalize: a mean, or one per channel");
  options.add("std", model.standard_deviation, "The standard deviation that goes with --mean")
      .range(1e-12, 1e12);
  options
      .add("frames", model.frames,
           "Of a clip or a stack: draw a frame for each step and average all in prediction, or "
           "take the first")
      .choices({"all", "first"});
}

void declare_options(OptionSet& options, ModelOptions& model) {
  options.heading("Network");
  std::vector<std::string> names = nn::backbone_names();
  names.emplace_back("auto");
  options
      .add("model", model.model,
           "The backbone; auto picks pretrained weights and a --method to suit the data")
      .choices(names)
      .default_is("resnet18")
      .common();
  options.add("small-stem", model.small_stem,
              "Start with a 3x3 convolution and no pooling: finer on tiny images, and slower");
  options
      .add("head", model.head, "Pool the last map by its average, or by maxima over channel runs")
      .choices({"average", "max"})
      .default_is("average; max with learned windows");
  options.add("head-run", model.head_run, "How many neighbouring channels share a maximum")
      .range(1, 4096)
      .default_is("8; 4 for densenet161");
  options.add("dropout", model.dropout, "The dropout before the last layer")
      .range(0, 0.95)
      .default_is("0; 0.2 with the max head");

  declare_input_options(options, model);
  options.add("channels", model.channels, "The channels that the network reads")
      .range(1, 1024)
      .default_is("3, unless the images are neither grey nor RGB");
  options
      .add("augment", model.augment,
           "light: a crop and a mirror; reference: the published list for ultrasound, or for CT "
           "with fixed or learned windows")
      .choices({"none", "light", "reference"});
  options.add("no-mirror", model.no_mirror, "Never mirror, as where left and right matter")
      .default_is("on if the class names say left and right");
}

void choose_like(ModelOptions& model, const ModelSpec& earlier) {
  const Preprocessing& images = earlier.images;
  choose(model.model, earlier.architecture.backbone);
  choose(model.small_stem, earlier.architecture.backbone_options.small_stem);
  choose(model.head, earlier.architecture.head);
  if (earlier.architecture.head == "max") {
    choose(model.head_run, earlier.architecture.head_run);
  }
  choose(model.image_size, images.size);
  choose(model.fit, images.fit);
  choose(model.window, images.window);
  if (model.window != images.window) {
    return;
  }
  choose(model.channels, images.channels);
  choose(model.value_range, images.value_range);
  std::vector<std::string> levels;
  for (const Window& window :
       images.window == "fixed" ? images.windows : earlier.architecture.learned_windows) {
    levels.push_back(fmt::format("{}/{}", window.center, window.width));
  }
  choose(model.window_levels, levels);
  if (model.normalize.empty() && model.mean.empty() && !images.per_image) {
    model.mean = images.mean;
    model.standard_deviation = images.standard_deviation;
  } else if (model.mean.empty()) {
    choose(model.normalize, "image");
  }
}

void choose_the_rest(ModelOptions& model) {
  const bool learned = model.window == "learned";
  const bool hounsfield = learned || model.window == "fixed";
  if (hounsfield) {
    choose(model.window_levels,
           std::vector<std::string>{"40/80", "80/200", learned ? "40/400" : "600/2800"});
    model.channels = learned ? 1 : std::ssize(model.window_levels);
  } else if (!model.window_levels.empty()) {
    throw InputError("--window-levels needs --window fixed or --window learned");
  }
  choose(model.fit, hounsfield ? "pad" : model.augment == "reference" ? "crop" : "stretch");
  if (model.head == "max") {
    choose(model.head_run, model.model == "densenet161" ? 4 : 8);
    choose(model.dropout, 0.2);
  }
  const std::vector<double>& range = model.value_range;
  if (!range.empty() && (range.size() != 2 || range[0] >= range[1])) {
    throw InputError("--value-range: expected LOW,HIGH with LOW below HIGH");
  }
}

ModelSpec make_spec(const ModelOptions& model, std::vector<std::string> classes, bool multi_label,
                    TableEncoder table) {
  const std::vector<Window> windows = parse_windows(model.window_levels);
  const bool learned = model.window == "learned";
  const std::int64_t channels = model.channels.value_or(3);
  ModelSpec spec{.architecture = {.backbone = model.model,
                                  .backbone_options = {learned ? std::ssize(windows) : channels,
                                                       model.small_stem},
                                  .classes = std::ssize(classes),
                                  .multi_label = multi_label,
                                  .head = model.head,
                                  .head_run = model.head == "max" ? model.head_run.value_or(1) : 1,
                                  .dropout = model.dropout.value_or(0),
                                  .learned_windows = learned ? windows : std::vector<Window>(),
                                  .table_inputs = table.inputs()},
                 .classes = std::move(classes),
                 .images = {.size = model.image_size.value_or(224),
                            .channels = channels,
                            .fit = model.fit,
                            .augment = model.augment,
                            .mirror = !model.no_mirror,
                            .window = model.window,
                            .windows = learned ? std::vector<Window>() : windows,
                            .value_range = model.value_range,
                            .frames = model.frames},
                 .table = std::move(table)};
  set_normalization(spec.images, model);
  return spec;
}

}  // namespace fovea::classify
