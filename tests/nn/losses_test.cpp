#include "fovea/nn/ops/losses.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <cmath>

namespace fovea::nn {
namespace {

at::Tensor six_logits() { return at::tensor({-2.0, -1.0, 0.0, 1.0, 2.0, 3.0}).unsqueeze(0); }
at::Tensor six_targets() { return at::tensor({0.0, 0.0, 0.0, 1.0, 0.0, 1.0}).unsqueeze(0); }
at::Tensor six_weights() { return at::tensor({1.0, 1.0, 1.0, 1.0, 1.0, 2.0}); }

TEST(Losses, TheWeightedLossDividesByTheElementCount) {
  const auto sum = multi_label_loss(six_logits(), six_targets(), six_weights()).item<double>();
  EXPECT_NEAR(sum / known_targets(six_targets()), 0.611784, 1e-6);
}

TEST(Losses, UnknownTargetsGiveNeitherLossNorGradient) {
  const at::Tensor logits = six_logits().requires_grad_();
  const at::Tensor targets = at::tensor({-1.0, -1.0, 0.0, -1.0, -1.0, -1.0}).unsqueeze(0);
  const at::Tensor loss = multi_label_loss(logits, targets, six_weights()).sum();
  loss.backward();
  EXPECT_NEAR(loss.item<double>(), std::log(2), 1e-12);
  EXPECT_EQ(known_targets(targets), 1);
  EXPECT_TRUE(logits.grad()[0].equal(at::tensor({0.0, 0.0, 0.5, 0.0, 0.0, 0.0})));
  EXPECT_EQ(multi_label_loss(logits, -at::ones_like(targets), six_weights()).item<double>(), 0);
}

TEST(Losses, TheFocalLossKeepsItsWeightOutsideTheExponential) {
  const at::Tensor right = (six_logits() * (2 * six_targets() - 1)).sigmoid();
  const at::Tensor expected = (six_weights() * 0.5 * (1 - right).square() * -right.log()).sum(1);
  EXPECT_TRUE(multi_label_loss(six_logits(), six_targets(), six_weights(), {2, 0.5})
                  .allclose(expected, 1e-12));
}

TEST(Losses, ExtremeLogitsStayFinite) {
  const at::Tensor logits = at::tensor({-1e4F, 1e4F}).unsqueeze(0).requires_grad_();
  const at::Tensor loss = multi_label_loss(logits, at::ones({1, 2}), at::ones({2}), {0.5, 1});
  loss.sum().backward();
  EXPECT_FLOAT_EQ(loss.item<float>(), 1e4F);
  EXPECT_TRUE(logits.grad().isfinite().all().item<bool>());
}

TEST(Losses, CrossEntropyEqualsATens) {
  const at::Tensor logits = at::linspace(-3, 3, 12).reshape({4, 3}).cos() * 4;
  const at::Tensor targets = at::tensor({2, 0, 1, 2}, at::kLong);
  const at::Tensor weights = at::tensor({1.0F, 3.0F, 0.5F});
  EXPECT_TRUE(cross_entropy(logits, targets, weights)
                  .allclose(at::cross_entropy_loss(logits, targets, weights, at::Reduction::None)));
}

}  // namespace
}  // namespace fovea::nn
