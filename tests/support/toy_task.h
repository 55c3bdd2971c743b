#pragma once

#include <ATen/ATen.h>

#include <memory>

#include "fovea/nn/batch_norm.h"
#include "fovea/nn/linear.h"
#include "fovea/train/task.h"

namespace fovea {

struct ToyNetwork : torch::nn::Module {
  explicit ToyNetwork(bool normalises) {
    body = register_module("body", nn::Linear(4, 8));
    if (normalises) {
      norm = register_module("norm", nn::BatchNorm(8));
    }
    head = register_module("head", nn::Linear(8, 1));
  }

  nn::Linear body = nullptr;
  nn::BatchNorm norm = nullptr;
  nn::Linear head = nullptr;
};

/// Regression from `x` [N, 4] to `y` [N]. The `normalises` variant has BatchNorm and dropout.
class ToyTask : public Task {
 public:
  explicit ToyTask(std::int64_t samples = 22, bool normalises = true) {
    at::manual_seed(5);
    net = std::make_shared<ToyNetwork>(normalises);
    train = table_dataset(rows(samples));
    val = table_dataset(rows(7));
  }

  static Fields rows(std::int64_t count) {
    const at::Tensor x = at::randn({count, 4});
    return {
        {"x", x}, {"y", x.select(1, 0) - x.select(1, 1)}, {kWeightField, at::rand({count}) + 0.5}};
  }

  torch::nn::Module& network() override { return *net; }
  const Dataset& training_data() const override { return *train; }
  const Dataset* validation_data() const override { return val.get(); }

  Fields forward(const Batch& batch) override {
    at::Tensor hidden = net->body->forward(batch["x"]);
    if (net->norm) {
      hidden = at::dropout(net->norm->forward(hidden), 0.2, net->is_training());
    }
    return {{"y", net->head->forward(hidden.tanh()).squeeze(1)}};
  }
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override {
    return {{"square", ((outputs["y"] - batch["y"]).square() * batch.weights()).sum()}};
  }

  std::shared_ptr<ToyNetwork> net;
  std::shared_ptr<Dataset> train;
  std::shared_ptr<Dataset> val;
};

}  // namespace fovea
