#include "fovea/tasks/classify/model/import.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/train/run/weights.h"

namespace fovea::classify {
namespace {

/// A file's tensors by the part that they belong to, each without that part's prefix.
struct WeightParts {
  StateDict backbone;
  StateDict head;
  StateDict windows;
  StateDict table;
};

WeightParts parts_of(const ImportRequest& request) {
  WeightParts parts{.windows = take_prefix(request.weights, "features.wso_conv."),
                    .table = take_prefix(request.weights, "antibody_net.")};
  if (const std::optional<std::string> head = nn::find_head(request.weights)) {
    parts.head = take_prefix(request.weights, *head + ".");
  }
  if (parts.head.empty() || parts.head["weight"].dim() != 2) {
    throw InputError("{}: has no last layer; expected {}.weight, as a matrix",
                     request.source.string(), nn::backbone_facts(request.model).head);
  }
  parts.backbone = request.weights;
  std::erase_if(parts.backbone, [](const auto& entry) {
    return entry.first.starts_with("features.wso_conv.") ||
           entry.first.starts_with("antibody_net.");
  });
  return parts;
}

void choose_stem(ModelOptions& model, const StateDict& backbone) {
  if (const std::optional<nn::BackboneOptions> stem = nn::find_stem(backbone, model.small_stem)) {
    model.channels = stem->input_channels;
    model.small_stem = stem->small_stem;
  }
}

ModelOptions imported_model(ModelOptions model, const WeightParts& parts) {
  const bool ct = !parts.windows.empty();
  choose_stem(model, parts.backbone);
  model.window = ct ? "learned" : model.window.empty() ? "header" : model.window;
  const std::int64_t width = nn::backbone_facts(model.model).stages.back().width;
  const std::int64_t features = std::max<std::int64_t>(1, parts.head.at("weight").size(1));
  model.head = features < width && width % features == 0 ? "max" : "average";
  model.head_run = model.head == "max" ? width / features : 1;
  model.image_size = model.image_size.value_or(ct ? 512 : 224);
  model.augment = "reference";
  if (model.normalize == "data") {
    throw InputError("--normalize: import has no data; give --mean and --std");
  }
  if (model.normalize.empty()) {
    model.normalize = ct || model.channels != 3 ? "none"
                      : parts.table.empty()     ? "imagenet"
                                                : "ultrasound";
  }
  choose_the_rest(model);
  return model;
}

std::vector<std::string> imported_classes(const ImportRequest& request,
                                          const ImportOptions& options, const WeightParts& parts) {
  const std::int64_t count = parts.head.at("weight").size(0);
  std::vector<std::string> classes = given_classes(options.classes);
  if (classes.empty() && !parts.windows.empty() && count == std::ssize(head_ct_labels())) {
    return head_ct_labels();
  }
  for (std::int64_t index = 0; options.classes.empty() && index < count; ++index) {
    classes.push_back(std::to_string(index));
  }
  if (std::ssize(classes) != count) {
    throw InputError("--classes: found {} names, but {} has {} outputs", classes.size(),
                     request.source.string(), count);
  }
  return classes;
}

/// How the inputs were scaled is not in the weights, so they pass as they are.
TableEncoder imported_table(const ImportOptions& options, const WeightParts& parts) {
  const bool serology = options.feature_columns.empty() && !parts.table.empty();
  // The table branch is HTNet's own, and these are its inputs.
  const std::vector<std::string> published = {"Tg", "Anti-TG", "Anti-TPO", "T3", "T4", "TSH"};
  TableEncoder table;
  for (const std::string& name : serology ? published : options.feature_columns) {
    table.columns.push_back({.name = name});
  }
  return table;
}

}  // namespace

void declare_options(OptionSet& options, ImportOptions& given) {
  options.heading("Outputs and table inputs");
  options.add("classes", given.classes, "The names of the outputs, with commas between")
      .comma_separated()
      .default_is("0, 1, ...; the head-CT labels for a slice model");
  options.add("multi-label", given.multi_label,
              "Each output is a label of its own, as it always is in a slice model");
  options
      .add("feature-column", given.feature_columns,
           "A fusion model's table inputs in their order, which are fed unscaled")
      .placeholder("COLUMN")
      .default_is("HTNet's Tg, Anti-TG, Anti-TPO, T3, T4 and TSH");
  declare_input_options(options, given.model);
  options.add("small-stem", given.model.small_stem,
              "An EfficientNet has the small stem, which its weights do not show");
}

ModelFile import_classifier(const ImportRequest& request, const ImportOptions& options) {
  if (request.model.empty()) {
    throw InputError("--model must name the backbone: {}", join(nn::backbone_names(), ", "));
  }
  const WeightParts parts = parts_of(request);
  ModelOptions model = options.model;
  model.model = request.model;
  std::vector<std::string> classes = imported_classes(request, options, parts);
  const bool multi_label = options.multi_label || !parts.windows.empty() || classes.size() == 1;
  ModelSpec spec = make_spec(imported_model(model, parts), std::move(classes), multi_label,
                             imported_table(options, parts));

  name_positive_class(spec.scoring, spec.classes, multi_label);

  Network network(spec.architecture);
  StateDict weights;
  put_prefix(weights, network.backbone_prefix(),
             nn::imagenet_backbone_weights(parts.backbone, spec.architecture.backbone_options));
  put_prefix(weights, network.head_name() + ".", parts.head);
  put_prefix(weights, "features.wso_conv.", parts.windows);
  put_prefix(weights, "antibody_net.", parts.table);
  load_strict(network, weights, request.source.string());

  const Preprocessing& images = spec.images;
  log_info(fmt::format(
      "weights do not say how images were prepared; this model takes --image-size {} --fit {} "
      "--window {} --mean {} --std {}",
      images.size, images.fit, images.window, fmt::join(images.mean, ","),
      fmt::join(images.standard_deviation, ",")));
  return {.info = to_model_info(spec), .weights = copy_to_cpu(state_of(network))};
}

}  // namespace fovea::classify
