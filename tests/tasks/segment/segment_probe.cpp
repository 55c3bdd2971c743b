// segment_probe FILE...: each holds "images", "labels", "spacing", "weights.*", and the plan's
// "width", "classes", "convolutions" and "deep". It is replaced by the "initial.*" weights, the
// "logits.*", the terms of the loss, the "prediction", and the gradients of those terms plus each
// coarser head's mean square.
#include <iostream>

#include "fovea/tasks/segment/model/network.h"
#include "fovea/tasks/segment/training/loss.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea::segment {
namespace {

void replace_by_results(const Path& path) {
  const StateDict given = read_safetensors(path).tensors;
  const auto number = [&](const char* name) { return given.at(name).item<std::int64_t>(); };
  const at::Tensor images = given.at("images").clone().requires_grad_();
  const at::Tensor& spacing = given.at("spacing");
  const double* lengths = spacing.const_data_ptr<double>();
  const NetworkPlan plan{
      .input_channels = images.size(1),
      .outputs = number("classes"),
      .stages = plan_stages(images.sizes().slice(2).vec(), {lengths, lengths + spacing.numel()},
                            number("width")),
      .convolutions_per_stage = number("convolutions"),
      .deep_supervision = number("deep") != 0};
  Network network(plan);
  Safetensors results;
  for (const auto& parameter : network.named_parameters()) {
    results.tensors["initial." + parameter.key()] = parameter.value().detach().clone();
    results.metadata["order"] += parameter.key() + " ";
  }
  load_strict(network, take_prefix(given, "weights."), path.string());

  const std::vector<at::Tensor> logits = network.forward(images);
  at::Tensor total = at::zeros({});
  for (const LossTerm& term : loss_terms(logits.front(), given.at("labels"))) {
    results.tensors[term.name] = term.sum.detach();
    total = total + term.sum;
  }
  for (std::size_t head = 0; head < logits.size(); ++head) {
    results.tensors[fmt::format("logits.{}", head)] = logits[head].detach();
    total = head == 0 ? total : total + logits[head].square().mean();
  }
  total.backward();
  results.tensors["images"] = images.grad();
  for (const auto& parameter : network.named_parameters()) {
    const at::Tensor& gradient = parameter->grad();
    results.tensors[parameter.key()] = gradient.defined() ? gradient : at::zeros_like(*parameter);
  }

  network.eval();
  const at::NoGradGuard no_gradients;
  results.tensors["prediction"] = at::stack(network.forward(images));
  write_safetensors(path, results);
}

}  // namespace
}  // namespace fovea::segment

int main(int count, char** words) try {
  at::manual_seed(0);
  for (int index = 1; index < count; ++index) {
    fovea::segment::replace_by_results(words[index]);
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what();
  return 1;
}
