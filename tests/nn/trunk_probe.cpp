// trunk_probe compare NAME IN OUT: one training pass of a trunk on IN's images, with seeded
// weights. trunk_probe adapt NAME IN OUT CHANNELS STEM: IN's published weights, as loaded into a
// trunk.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <string>
#include <vector>

#include "fovea/nn/backbones/trunk.h"
#include "fovea/nn/memory/memory.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

/// test_trunks.py does the same. Sending the weights over would take longer than all the rest.
void fill_trunk_from_noise(const StateDict& state, const at::Tensor& noise) {
  const at::NoGradGuard no_grad;
  std::int64_t start = 0;
  for (const auto& [name, tensor] : state) {
    if (!tensor.is_floating_point()) {
      tensor.zero_();
      continue;
    }
    const at::Tensor values = noise.narrow(0, start++, tensor.numel()).view(tensor.sizes());
    if (tensor.dim() == 4) {
      tensor.copy_(values).div_(std::sqrt(tensor[0].numel()));
    } else {
      tensor.copy_(values * 0.05 + (name.ends_with("bias") ? 0.1 : 0.4));
    }
  }
}

StateDict trunk_pass(nn::Trunk& trunk, const StateDict& inputs) {
  StateDict results;
  fill_trunk_from_noise(state_of(trunk), inputs.at("noise"));
  trunk.zero_grad();
  trunk.train();
  const std::vector<at::Tensor> maps = trunk.forward_stages(inputs.at("images"));
  for (std::size_t i = 0; i < maps.size(); ++i) {
    results["stage" + std::to_string(i)] = maps[i].detach();
  }
  const at::Tensor& last = maps.back();
  (last * inputs.at("noise").narrow(0, 0, last.numel()).view(last.sizes())).sum().backward();
  for (const auto& [name, tensor] : state_of(trunk)) {
    const at::Tensor shown = tensor.requires_grad() ? tensor.grad() : tensor;
    results[name] = (shown.dim() == 4 ? shown.slice(0, 0, {}, 29) : shown).clone();
  }
  const at::NoGradGuard no_grad;
  trunk.eval();
  results["prediction"] = trunk.forward(inputs.at("images"));
  return results;
}

Safetensors compare_trunk(const std::string& name, const StateDict& inputs) {
  const auto trunk = nn::make_trunk(name, {.input_channels = inputs.at("images").size(1)});
  Safetensors results;
  for (const auto& [key, tensor] : state_of(*trunk)) {
    results.metadata[key] = c10::str(tensor.sizes());
  }
  results.tensors["widths"] = torch::tensor(trunk->stage_widths());
  for (const bool fast : {true, false}) {
    nn::set_fast_kernels(fast);
    put_prefix(results.tensors, fast ? "fast/" : "reference/", trunk_pass(*trunk, inputs));
  }
  return results;
}

Safetensors adapt_trunk(const std::string& name, const StateDict& published,
                        const nn::TrunkOptions& options) {
  const auto trunk = nn::make_trunk(name, options);
  load_strict(*trunk, nn::imagenet_trunk_weights(published, options), "published weights");
  Safetensors results{state_of(*trunk), {}};
  results.tensors["map"] = trunk->forward(at::ones({2, options.input_channels, 32, 32})).detach();
  return results;
}

}  // namespace
}  // namespace fovea

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  at::set_num_threads(1);
  fovea::nn::keep_freed_memory();
  const fovea::StateDict inputs = fovea::read_safetensors(arguments.at(2)).tensors;
  fovea::write_safetensors(arguments.at(3), arguments[0] == "compare"
                                                ? fovea::compare_trunk(arguments[1], inputs)
                                                : fovea::adapt_trunk(arguments[1], inputs,
                                                                     {std::stoi(arguments.at(4)),
                                                                      arguments.at(5) == "small"}));
}
