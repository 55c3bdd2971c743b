// unet_probe FILE...: each holds "weights.*", "condition", "noisy", "time", "label", "groups" and
// "slope". It is replaced by the U-Net's "output" and the gradients of sum(output * slope).
#include <iostream>

#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea::diffusion {
namespace {

void replace_by_unet_results(const Path& path) {
  const StateDict given = read_safetensors(path).tensors;
  const StateDict weights = take_prefix(given, "weights.");
  UNetSizes sizes = sizes_of_weights(weights, path.string());
  sizes.norm_groups = given.at("groups").item<std::int64_t>();
  UNet network(sizes);
  load_strict(network, weights, path.string());

  const at::Tensor noisy = given.at("noisy").clone().requires_grad_();
  const at::Tensor output =
      network.forward(given.at("condition"), noisy, given.at("time"), given.at("label"));
  (output * given.at("slope")).sum().backward();

  Safetensors results{{{"output", output.detach()}, {"noisy", noisy.grad()}}};
  for (const auto& parameter : network.named_parameters()) {
    results.tensors[parameter.key()] = parameter.value().grad();
    results.metadata["order"] += parameter.key() + " ";
  }
  write_safetensors(path, results);
}

}  // namespace
}  // namespace fovea::diffusion

int main(int count, char** words) try {
  for (int index = 1; index < count; ++index) {
    fovea::diffusion::replace_by_unet_results(words[index]);
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what();
  return 1;
}
