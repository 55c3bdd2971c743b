#include "fovea/tasks/denoise/onnx_graph.h"

#include "fovea/tasks/denoise/denoiser.h"

namespace fovea::denoise {

void build_graph(const OnnxRequest& request) {
  using onnx::Value;
  onnx::Graph& graph = request.graph;
  const Denoiser model(request.job);
  const int axes = model.axes();
  const Value image = image_input(graph, axes == 3);
  const Value planes = unsqueeze(flatten(image, 0, 1), {1});
  const auto [mean, deviation] =
      moments(planes, axes == 3 ? onnx::Integers{2, 3, 4} : onnx::Integers{2, 3});
  const Value denoised =
      tiled((planes - mean) / maximum(deviation, 1e-30), axes + 2, model.tiling(),
            [&](const Value& window) {
              onnx::Values members;
              for (const std::shared_ptr<Network>& network : model.networks()) {
                const Value padded = padded_to_multiple(window, axes, network->unit());
                const Value result =
                    onnx::record(maps_of(padded, 1, axes, network->unit()),
                                 [&](const at::Tensor& noisy) { return network->forward(noisy); });
                members.push_back(cropped_like(result, window, axes));
              }
              return mean_of(members);
            });
  graph.output("denoised", reshape((denoised * deviation) + mean, {lengths(image)}),
               onnx::map_shape("channels", axes == 3));
  graph.leave_to_caller("leave out alpha, and round and clip the result to the file's type");
  if (axes == 2) {
    graph.leave_to_caller(
        "each image is standardised by itself, where `predict` standardises a stack as a whole");
  }
}

}  // namespace fovea::denoise
