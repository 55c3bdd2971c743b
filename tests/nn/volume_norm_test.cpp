#include "fovea/nn/layers/group_norm.h"
#include "support/kernels.h"

namespace fovea::nn {
namespace {

TEST(GroupNorm, MatchesFloat64OnVolumesWithLeakyRelu) {
  for (const auto& [groups, channels] : {std::pair{32, 32}, std::pair{3, 21}}) {
    at::manual_seed(channels);
    const at::Tensor input = at::randn({2, channels, 5, 9, 13}) + 3;
    const Tensors affine = {at::randn({channels}), at::randn({channels})};
    const at::Tensor y_grad = at::randn_like(input);
    const auto results = [&](at::ScalarType type) {
      GroupNorm norm(groups, channels);
      norm->weight = affine[0].to(type).detach().requires_grad_();
      norm->bias = affine[1].to(type).detach().requires_grad_();
      const at::Tensor x = input.to(type).detach().requires_grad_();
      return result_and_gradients(norm->forward(x, Activation::leaky_relu),
                                  {x, norm->weight, norm->bias}, y_grad);
    };
    const Tensors exact = results(at::kDouble);
    on_each_instruction_set([&] { expect_all_close(results(at::kFloat), exact, 1e-5); });
    expect_same_for_any_threads([&] { return results(at::kFloat); });
  }
}

}  // namespace
}  // namespace fovea::nn
