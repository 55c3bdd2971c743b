#include "fovea/tasks/segment/model/nnunet.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "fovea/base/files/file_names.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/segment/model/network.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::segment {
namespace {

std::vector<Path> checkpoint_files(const Path& folder, const std::vector<int>& folds) {
  std::vector<Path> places;
  for (const int fold : folds) {
    places.push_back(folder / fmt::format("fold_{}", fold));
  }
  if (folds.empty()) {
    std::ranges::copy_if(list_folders(folder), std::back_inserter(places), [](const Path& place) {
      return is_numbered_name(place.filename().string(), "fold_", "");
    });
  }
  if (places.empty()) {
    places.push_back(folder /
                     (std::filesystem::exists(folder / "fold_all") ? "fold_all" : "fold_0"));
  }
  for (Path& place : places) {
    place /= "checkpoint_final.pth";
    if (!std::filesystem::exists(place)) {
      throw InputError(
          "{}: there is no such file; let that fold finish, or choose others with --fold",
          place.string());
    }
  }
  return places;
}

/// With all that it inherits.
Json configuration_of(const Json& plans, const std::string& name) {
  const Json& all = plans.at("configurations");
  Json merged = all.at(name);
  for (std::size_t depth = 0; merged.contains("inherits_from") && depth < all.size(); ++depth) {
    Json parent = all.at(merged["inherits_from"].get<std::string>());
    merged.erase("inherits_from");
    parent.update(merged);
    merged = parent;
  }
  return merged;
}

/// Plans from before nnU-Net 2.3 in the form of those since.
Json architecture_of(const Json& configuration) {
  if (configuration.contains("architecture")) {
    return configuration["architecture"];
  }
  Json widths = Json::array();
  const auto widest = configuration.at("unet_max_num_features").get<std::int32_t>();
  for (std::int64_t width = configuration.at("UNet_base_num_features").get<std::int32_t>();
       widths.size() < configuration.at("conv_kernel_sizes").size();
       width = std::min<std::int64_t>(2 * width, widest)) {
    widths.push_back(width);
  }
  return {{"network_class_name", configuration.at("UNet_class_name")},
          {"arch_kwargs",
           {{"features_per_stage", widths},
            {"kernel_sizes", configuration.at("conv_kernel_sizes")},
            {"strides", configuration.at("pool_op_kernel_sizes")},
            {"n_conv_per_stage", configuration.at("n_conv_per_stage_encoder")}}}};
}

NetworkPlan network_of(const Json& configuration) {
  const Json architecture = architecture_of(configuration);
  const std::string kind = architecture.at("network_class_name");
  const Json& sizes = architecture.at("arch_kwargs");
  const std::string norm = sizes.value("norm_op", "InstanceNorm");
  const std::string activation = sizes.value("nonlin", "LeakyReLU");
  if (!kind.ends_with("PlainConvUNet") || norm.find("InstanceNorm") == std::string::npos ||
      !activation.ends_with("LeakyReLU")) {
    throw InputError(
        "the network is a {} with {} and {}; only PlainConvUNet with instance norms and leaky ReLU "
        "is read",
        kind, norm, activation);
  }
  if (configuration.contains("previous_stage")) {
    throw InputError(
        "it is the second stage of a cascade, which is not read; import 3d_fullres or 3d_lowres");
  }
  const Json& counts = sizes.at("n_conv_per_stage");
  NetworkPlan plan{
      .convolutions_per_stage = (counts.is_array() ? counts.at(0) : counts).get<std::int64_t>(),
      .deep_supervision = true};
  for (const Json& width : sizes.at("features_per_stage")) {
    const std::size_t stage = plan.stages.size();
    plan.stages.push_back({width.get<std::int64_t>(),
                           sizes.at("kernel_sizes").at(stage).get<nn::PerAxis>(),
                           sizes.at("strides").at(stage).get<nn::PerAxis>()});
  }
  return plan;
}

ChannelRule channel_rule_of(const Json& plans, const Json& configuration, std::size_t channel) {
  const std::string scheme = configuration.at("normalization_schemes").at(channel);
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (scheme == "ZScoreNormalization") {
    return {configuration.at("use_mask_for_norm").at(channel) == true ? "body" : "image"};
  }
  if (scheme == "CTNormalization") {
    const Json& found =
        plans.at("foreground_intensity_properties_per_channel").at(std::to_string(channel));
    return {"stored", found.at("percentile_00_5"), found.at("percentile_99_5"), found.at("mean"),
            found.at("std")};
  }
  if (scheme == "NoNormalization" || scheme == "RGBTo01Normalization") {
    return {"stored", -kLargest, kLargest, 0, scheme == "NoNormalization" ? 1.0 : 255.0};
  }
  if (scheme != "RescaleTo01Normalization") {
    throw InputError("its normalisation {} is not one of nnU-Net's own", scheme);
  }
  return {"extremes"};
}

Preparation preparation_of(const Json& plans, const Json& configuration) {
  const std::string reader = plans.value("image_reader_writer", "");
  const bool are_pictures = reader == "NaturalImage2DIO";
  Preparation preparation{
      .grid = {.reorients = reader.ends_with("Reorient"),
               .axis_order = plans.at("transpose_forward").get<Index3>(),
               // Its TIFF reader takes sizes from other files.
               .is_physical = !are_pictures && reader != "Tiff3DIO",
               .usual_spacing = plans.at("original_median_spacing_after_transp").get<Spacing>(),
               .antialiases = false,
               .crops_zeros = true},
      .has_channel_files = true,
      .takes_volumes = !are_pictures};
  const Json& spacing = configuration.at("spacing");
  for (std::size_t axis = 0; axis < std::min<std::size_t>(spacing.size(), 3); ++axis) {
    preparation.grid.spacing[2 - axis] = spacing[spacing.size() - 1 - axis];
  }
  while (preparation.intensities.size() < configuration.at("normalization_schemes").size()) {
    preparation.intensities.push_back(
        channel_rule_of(plans, configuration, preparation.intensities.size()));
  }
  preparation.is_colour = are_pictures && preparation.channels() == 3;
  return preparation;
}

ModelSpec spec_of_plans(const Json& plans, const DatasetJson& dataset, const Json& checkpoint,
                        const Path& folder) {
  const std::string name = absolute_path(folder).filename().string();
  const Json configuration = configuration_of(
      plans, checkpoint.value("init_args.configuration", name.substr(name.rfind("__") + 2)));
  ModelSpec spec{.network = network_of(configuration),
                 .preparation = preparation_of(plans, configuration),
                 .patch = {1, 1, 1},
                 .labels = dataset.labels,
                 .region_values = dataset.region_values};
  spec.network.input_channels = spec.preparation.channels();
  spec.network.outputs = spec.region_values.empty() ? 1 + std::ssize(spec.labels.values)
                                                    : std::ssize(spec.region_values);
  const Json& patch = configuration.at("patch_size");
  for (std::size_t axis = 0; axis < std::min<std::size_t>(patch.size(), 3); ++axis) {
    spec.patch[2 - axis] = patch[patch.size() - 1 - axis];
    if (const std::string key = fmt::format("inference_allowed_mirroring_axes.{}", axis);
        checkpoint.contains(key)) {
      spec.mirrored.push_back(checkpoint[key].get<std::int32_t>() + 3 - std::ssize(patch));
    }
  }
  return spec;
}

/// Without aliases, and without the heads that no loss of ours reads.
StateDict own_tensors(StateDict weights, const NetworkPlan& plan, const Path& file) {
  const StateDict wanted = state_of(Network(plan));
  std::erase_if(weights, [&](const auto& entry) {
    const std::string& name = entry.first;
    return name.find(".all_modules.") != std::string::npos ||
           name.starts_with("decoder.encoder.") ||
           (name.starts_with("decoder.seg_layers.") && !wanted.contains(name));
  });
  return copy_to_cpu(state_of(*trained_network<Network>(weights, file, at::kCPU, plan)));
}

}  // namespace

ModelSpec read_nnunet_plans(const Path& file, const DatasetJson& dataset, const Json& checkpoint) {
  const Json plans = parse_json(read_text(file), file.string());
  const ModelInfo info = read_metadata(file, [&] {
    return to_model_info(spec_of_plans(plans, dataset, checkpoint, file.parent_path()));
  });
  // By way of a model file, whose reader checks every range.
  return spec_of({.info = info, .path = file});
}

ModelFile import_nnunet(const Path& folder, const std::vector<int>& folds) {
  const Path plans_file = folder / "plans.json";
  if (!std::filesystem::is_regular_file(plans_file)) {
    throw InputError(
        "{}: expected the folder of an nnU-Net model, such as "
        "nnUNetTrainer__nnUNetPlans__3d_fullres, with plans.json, "
        "dataset.json and fold_0/checkpoint_final.pth",
        folder.string());
  }
  const DatasetJson dataset = read_dataset_json(folder / "dataset.json");
  const std::vector<Path> files = checkpoint_files(folder, folds);
  ModelFile model{.path = plans_file};
  ModelSpec spec;
  for (std::int64_t member = 0; member < std::ssize(files); ++member) {
    const WeightFile checkpoint = read_weights(files[member]);
    if (member == 0) {
      spec = read_nnunet_plans(plans_file, dataset, checkpoint.values);
      spec.members = std::ssize(files);
      model.info = to_model_info(spec);
    }
    put_prefix(model.weights, member_prefix(member),
               own_tensors(checkpoint.weights, spec.network, files[member]));
  }
  log_info(fmt::format("{} of {}. nnU-Net also averages over its mirrors, as --views {} does",
                       files.size(), describe(spec), 1U << spec.mirrored.size()));
  return model;
}

}  // namespace fovea::segment
