#include "fovea/tasks/diffusion/onnx_graph.h"

#include "fovea/base/json/json_fields.h"
#include "fovea/tasks/diffusion/model/model_spec.h"
#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::diffusion {

void build_graph(const OnnxRequest& request) {
  using onnx::Value;
  onnx::Graph& graph = request.graph;
  if (request.job.models.size() > 1) {
    throw InputError("the folds work in different units; export one fold's folder");
  }
  const ModelFile& file = request.job.models.front();
  const ModelSpec spec = to_model_spec(file);
  const UNetSizes& sizes = spec.sizes;
  const auto network = trained_network<UNet>(file.weights, file.path, at::kCPU, sizes);

  const Value image = graph.input("image", at::kFloat, onnx::map_shape(sizes.condition_channels));
  const Value noisy = graph.input("noisy", at::kFloat, onnx::map_shape(sizes.target_channels));
  const Value condition = onnx::record(
      maps_of(image, sizes.condition_channels),
      [&](const at::Tensor& fields) { return spec.condition_transform.apply(fields); });
  const std::int64_t unit = sizes.padded(1);
  std::vector inputs = {
      maps_of(padded_to_multiple(condition, 2, unit), sizes.condition_channels, 2, unit),
      maps_of(padded_to_multiple(noisy, 2, unit), sizes.target_channels, 2, unit),
      batch_of(graph.input("time", at::kLong, {"batch"}), {})};
  if (sizes.labels > 0) {
    inputs.push_back(batch_of(graph.input("label", at::kLong, {"batch"}), {}));
  }
  const onnx::Values outputs = onnx::record(inputs, [&](const onnx::Tensors& in) {
    return onnx::Tensors{network->forward(in[0], in[1], in[2], in.back())};
  });
  graph.output("prediction", cropped_like(outputs.front(), noisy, 2),
               onnx::map_shape(sizes.target_channels));
  graph.metadata["objective"] = objective_name(spec.objective);
  graph.metadata["schedule"] = fields_to_json(spec.schedule);
  graph.metadata["target_transform"] = fields_to_json(spec.target_transform);
  graph.metadata["trained_size"] = {spec.height, spec.width};
  graph.leave_to_caller("crop the condition as in training, and bring it to `trained_size`");
  graph.leave_to_caller(
      "sample: `prediction` is the `objective` at `time`, under the `schedule` of linearly rising "
      "betas");
  graph.leave_to_caller("undo `target_transform` on the sample");
}

}  // namespace fovea::diffusion
