#include "fovea/tasks/superres/onnx_graph.h"

#include "fovea/base/error.h"
#include "fovea/tasks/superres/model/inference.h"

namespace fovea::superres {
namespace {

using onnx::Value;

Value graph_quantized(const Value& values, const Levels& levels) {
  return levels.is_integer() ? clamp(rounded_down(values + 0.5), 0, levels.ceiling) : values;
}

Value graph_bicubic(const Value& image, int scale, const Levels& levels) {
  const auto weight = [](const Value& a) {
    return where(a <= 1, (((1.5 * a) - 2.5) * a * a) + 1, (((((-0.5 * a) + 2.5) * a) - 4) * a) + 2);
  };
  Value result = image;
  for (const int axis : {2, 3}) {
    const Value from = length(image, axis);
    result = resampled(result, 4, axis, pixel_centres(from, from * scale),
                       {weight, 2, onnx::Beyond::mirror});
  }
  return graph_quantized(result, levels);
}

/// The networks' mean, on images with their own number of channels.
Value graph_networks(const Inference& inference, const Value& low, int scale,
                     const Levels& levels) {
  const std::int64_t channels = *inference.channels();
  const auto run = [&](const Value& window) {
    onnx::Values members;
    for (const Member& member : inference.members) {
      const double gain = member.network->range() / member.peak_for(levels);
      members.push_back(onnx::record(maps_of(window, channels), [&](const at::Tensor& input) {
        const std::vector<at::Tensor> branches = member.network->forward(input * gain, scale);
        return sum_of_branches(branches, branches.size()) / gain;
      }));
    }
    return mean_of(members);
  };
  // Tiles change only what RCAN gives, whose gates see all of one.
  return inference.members.front().network->architecture().is_rcan()
             ? tiled(low, 4, inference.enlarger(scale, levels, channels).tiling(), run)
             : run(low);
}

/// A network of one channel enlarges the luma of RGB, and any other channels one by one.
Value graph_of_one_channel(const Inference& inference, const Value& image, int scale,
                           const Levels& levels) {
  onnx::Graph& graph = *image.graph;
  const auto luma_of = [&](const Value& rgb) {
    return onnx::record(maps_of(as_colour(rgb), 3),
                        [&](const at::Tensor& values) { return luma(values, levels.peak); });
  };
  const Value is_colour = equal(length(image, 1), 3);
  const Value planes =
      graph.branch(is_colour, [&] { return luma_of(image); }, [&] { return image; });
  const Value each =
      graph_networks(inference, unsqueeze(flatten(planes, 0, 1), {1}), scale, levels);
  Value enlarged = reshape(each, {lengths(planes, 0, 2), lengths(each, 2)});
  const auto coloured = [&] {
    const Value base = graph_bicubic(image, scale, levels);
    return base + ((enlarged - luma_of(base)) * kRgbPerLuma);
  };
  return graph.branch(is_colour, coloured, [&] { return enlarged; });
}

}  // namespace

void build_graph(const OnnxRequest& request) {
  onnx::Graph& graph = request.graph;
  const Inference inference = inference_of(request.job);
  if (!inference.channels()) {
    throw InputError("it has no network");
  }
  const int scale = request.options.scale.value_or(inference.scales().front());
  inference.require_scale(scale);
  const DataRange range = *inference.members.front().range;
  const Levels levels{range.type, range.peak,
                      range.type == at::kByte     ? 255.0
                      : range.type == at::kUInt16 ? 65535.0
                                                  : 0};

  const Value image = image_input(graph);
  Value enlarged;
  if (inference.channels() == 1) {
    enlarged = graph_of_one_channel(inference, image, scale, levels);
  } else if (inference.channels() == 3) {
    Value colour = graph_networks(inference, as_colour(image), scale, levels);
    enlarged = graph.branch(
        length(image, 1) < 3, [&] { return reduce("Mean", colour, {1}); }, [&] { return colour; });
  } else {
    enlarged = graph_networks(inference, image, scale, levels);
  }
  graph.output("enlarged", graph_quantized(enlarged, levels),
               onnx::map_shape("enlarged_channels", false, "enlarged_"));
  graph.metadata["scale"] = scale;
  graph.metadata["pixel_type"] = type_name(levels.type);
  graph.leave_to_caller("give values of the `pixel_type`, without alpha");
}

}  // namespace fovea::superres
