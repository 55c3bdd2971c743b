#include "fovea/tasks/segment/model/model_spec.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "fovea/base/json/json_fields.h"
#include "fovea/tasks/segment/options.h"

namespace fovea::segment {

/// What a model file calls its preprocessing.
void visit(ModelSpec& spec, const auto& field) {
  field("preparation", spec.preparation);
  field("patch", spec.patch);
  field("mirrored", spec.mirrored);
  field("labels", spec.labels);
  field("region_values", spec.region_values);
  field("smallest_object", spec.smallest_object);
}

namespace {

constexpr std::string_view kMemberMark = "member_";

bool all_within(const auto& values, double low, double high) {
  return std::ranges::all_of(values, [&](double value) { return value >= low && value <= high; });
}

bool is_sound(const NetworkPlan& plan) {
  const auto is_sound_stage = [&](const Stage& stage) {
    return stage.kernel.size() == plan.axes() && stage.stride.size() == plan.axes() &&
           all_within(stage.stride, 1, 4) && all_within(std::array{stage.width}, 1, 2048) &&
           std::ranges::all_of(stage.kernel, [](std::int64_t side) {
             return side > 0 && side < 8 && side % 2 == 1;
           });
  };
  return plan.stages.size() >= 2 && plan.stages.size() <= 12 && plan.axes() >= 2 &&
         plan.axes() <= 3 && std::ranges::all_of(plan.stages, is_sound_stage) &&
         all_within(std::array{plan.convolutions_per_stage}, 1, 16);
}

bool is_sound(const Preparation& preparation) {
  static const std::set<std::string> schemes = {"image", "body", "stored", "extremes"};
  const GridRule& grid = preparation.grid;
  return std::ranges::is_permutation(grid.axis_order, Index3{0, 1, 2}) &&
         all_within(grid.spacing, 0, 1e9) && all_within(grid.usual_spacing, 1e-12, 1e9) &&
         preparation.channels() > 0 &&
         std::ranges::all_of(preparation.intensities, [&](const ChannelRule& rule) {
           return schemes.contains(rule.scheme) && (rule.scheme != "body" || grid.crops_zeros);
         });
}

void require_sound(const ModelSpec& spec) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) {
      throw InputError("{}", what);
    }
  };
  require(is_sound(spec.network) && spec.members >= 1, "the network's stages are out of range");
  require(is_sound(spec.preparation) && spec.preparation.channels() == spec.network.input_channels,
          "the rules for its input are out of range");
  const nn::PerAxis multiples = spec.network.side_multiples();
  require(
      all_within(spec.patch, 1, 8192) && (spec.is_3d() || spec.patch[0] == 1) &&
          all_within(spec.mirrored, 0, 2) && spec.mirrored.size() <= 3 &&
          std::ranges::equal(spec.patch | std::views::drop(3 - multiples.size()), multiples,
                             [](std::int64_t side, std::int64_t unit) { return side % unit == 0; }),
      "the patch does not fit the network");
  const LabelSet& labels = spec.labels;
  const std::int64_t outputs = spec.region_values.empty()
                                   ? 1 + std::ssize(labels.values) + spec.flow_channels()
                                   : std::ssize(spec.region_values);
  require(!labels.values.empty() && std::ssize(labels.values) <= kMostClasses &&
              labels.values.size() == labels.names.size() &&
              std::ranges::is_sorted(labels.values) && outputs == spec.network.outputs,
          "the labels do not fit the network");
}

}  // namespace

ModelInfo to_model_info(const ModelSpec& spec) {
  Json architecture = fields_to_json(spec.network);
  architecture["members"] = spec.members;
  return {kTaskName, architecture, spec.labels.names, fields_to_json(spec)};
}

ModelSpec spec_of(const ModelFile& model) {
  return read_metadata(model.path, [&] {
    ModelSpec spec;
    fields_from_json(spec.network, model.info.architecture);
    model.info.architecture.at("members").get_to(spec.members);
    fields_from_json(spec, model.info.preprocessing);
    require_sound(spec);
    return spec;
  });
}

std::string member_prefix(std::int64_t member) {
  return member == 0 ? "" : fmt::format("{}{}.", kMemberMark, member);
}

StateDict member_weights(const StateDict& weights, std::int64_t member) {
  StateDict own = take_prefix(weights, member_prefix(member));
  std::erase_if(own, [](const auto& entry) { return entry.first.starts_with(kMemberMark); });
  return own;
}

std::string describe(const ModelSpec& spec) {
  const auto used = std::views::drop(spec.is_3d() ? 0 : 1);
  const GridRule& grid = spec.preparation.grid;
  const bool is_ct =
      std::ranges::count(spec.preparation.intensities, "stored", &ChannelRule::scheme) > 0;
  return fmt::format(
      "a {}-D U-Net of widths {}; patches of {} at a spacing of {:.4g} {}; {} channel{} scaled {}; "
      "mirrors along {} of its axes",
      spec.network.axes(),
      fmt::join(spec.network.stages | std::views::transform(&Stage::width), ", "),
      fmt::join(spec.patch | used, " x "), fmt::join(grid.spacing | used, " x "),
      grid.is_physical ? "mm" : "pixels", spec.preparation.channels(),
      spec.preparation.channels() == 1 ? "" : "s",
      is_ct ? "by stored statistics" : "image by image", spec.mirrored.size());
}

}  // namespace fovea::segment
