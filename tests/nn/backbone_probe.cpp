// backbone_probe compare NAME IN OUT: one training pass of a backbone on IN's images, with seeded
// weights. backbone_probe adapt NAME IN OUT CHANNELS STEM: IN's published weights, as loaded into a
// backbone.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <string>
#include <vector>

#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/memory/memory.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

/// test_backbones.py does the same. Sending the weights over would take longer than all the rest.
void fill_backbone_from_noise(const StateDict& state, const at::Tensor& noise) {
  const at::NoGradGuard no_grad;
  std::int64_t start = 0;
  for (const auto& [name, tensor] : state) {
    if (!tensor.is_floating_point()) {
      tensor.zero_();
      continue;
    }
    const at::Tensor values = noise.narrow(0, start++, tensor.numel()).view(tensor.sizes());
    if (tensor.dim() > 1) {
      tensor.copy_(values).div_(std::sqrt(tensor[0].numel()));
    } else {
      tensor.copy_(values * 0.05 + (name.ends_with("bias") ? 0.1 : 0.4));
    }
  }
}

StateDict backbone_pass(nn::Backbone& backbone, const StateDict& inputs) {
  StateDict results;
  fill_backbone_from_noise(state_of(backbone), inputs.at("noise"));
  backbone.zero_grad();
  backbone.train();
  const std::vector<at::Tensor> maps = backbone.forward_stages(inputs.at("images"));
  for (std::size_t i = 0; i < maps.size(); ++i) {
    results["stage" + std::to_string(i)] = maps[i].detach();
  }
  const at::Tensor pooled = backbone.pooled(maps.back());
  results["pooled"] = pooled.detach();
  const auto loss_of = [&](const at::Tensor& x) {
    return (x * inputs.at("noise").narrow(0, 0, x.numel()).view(x.sizes())).sum();
  };
  (loss_of(maps.back()) + loss_of(pooled)).backward();
  for (const auto& [name, tensor] : state_of(backbone)) {
    const at::Tensor shown = tensor.requires_grad() ? tensor.grad() : tensor;
    results[name] = (shown.dim() > 1 ? shown.slice(0, 0, {}, 29) : shown).clone();
  }
  const at::NoGradGuard no_grad;
  backbone.eval();
  results["prediction"] = backbone.forward(inputs.at("images"));
  return results;
}

Safetensors compare_backbone(const std::string& name, const StateDict& inputs) {
  const auto backbone = nn::make_backbone(name, {.input_channels = inputs.at("images").size(1)});
  Safetensors results;
  for (const auto& [key, tensor] : state_of(*backbone)) {
    results.metadata[key] = c10::str(tensor.sizes());
  }
  std::vector<std::int64_t> stages;
  for (const nn::BackboneStage& stage : nn::backbone_facts(name).stages) {
    stages.insert(stages.end(), {stage.width, stage.stride});
  }
  results.tensors["stages"] = torch::tensor(stages).view({-1, 2});
  for (const bool fast : {true, false}) {
    nn::set_fast_kernels(fast);
    put_prefix(results.tensors, fast ? "fast/" : "reference/", backbone_pass(*backbone, inputs));
  }
  return results;
}

Safetensors adapt_backbone(const std::string& name, const StateDict& published,
                           const nn::BackboneOptions& options) {
  const auto backbone = nn::make_backbone(name, options);
  load_strict(*backbone, nn::imagenet_backbone_weights(published, options), "published weights");
  Safetensors results{state_of(*backbone), {}};
  results.tensors["map"] =
      backbone->forward(at::ones({2, options.input_channels, 32, 32})).detach();
  return results;
}

}  // namespace
}  // namespace fovea

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  at::set_num_threads(1);
  fovea::nn::keep_freed_memory();
  const fovea::StateDict inputs = fovea::read_safetensors(arguments.at(2)).tensors;
  fovea::write_safetensors(
      arguments.at(3),
      arguments[0] == "compare"
          ? fovea::compare_backbone(arguments[1], inputs)
          : fovea::adapt_backbone(arguments[1], inputs,
                                  {std::stoi(arguments.at(4)), arguments.at(5) == "small"}));
}
