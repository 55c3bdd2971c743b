// Trains a network of our own, with two inputs, on a data set of our own.
//
//   two_inputs RUN
//
// The data are synthetic: a picture of a disc and the size of a pixel. The target is the disc's
// true diameter, which neither input tells alone. Kill the program and start it again: it resumes.
#include <ATen/ATen.h>

#include <iostream>

#include "fovea/base/error.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/linear.h"
#include "fovea/train/trainer.h"

namespace {

constexpr std::int64_t kSide = 16;

class Discs : public fovea::Dataset {
 public:
  Discs(std::int64_t count, fovea::Key key) : count_(count), key_(key) {}

  std::int64_t size() const override { return count_; }

  fovea::Fields get(const fovea::Draw& draw) const override {
    fovea::Random disc(key_.with(draw.index));
    const double radius = disc.uniform(2, 6);
    const double pixel_size = disc.uniform(0.1, 0.3);
    // Augmentation takes its randomness from the draw, which keeps resuming exact.
    const double shift = draw.training ? fovea::Random(draw.key).uniform(-1, 1) : 0;
    const at::Tensor x = at::arange(kSide, at::kFloat) - (kSide / 2.0) + shift;
    const at::Tensor image =
        (radius - at::hypot(x.view({1, kSide, 1}), x.view({1, 1, kSide}))).clamp(0, 1);
    return {{"image", image},
            {"pixel_size", at::full({1}, pixel_size)},
            {"diameter", at::full({1}, 2 * radius * pixel_size)}};
  }

 private:
  std::int64_t count_;
  fovea::Key key_;
};

struct Network : torch::nn::Module {
  at::Tensor forward(const at::Tensor& image, const at::Tensor& pixel_size) {
    const at::Tensor seen = conv->forward(image, {.relu = true}).mean({2, 3});
    return head->forward(hidden->forward(at::cat({seen, 10 * pixel_size - 2}, 1)).relu());
  }

  fovea::nn::Conv2d conv = register_module(
      "conv",
      fovea::nn::Conv2d(fovea::nn::Conv2dOptions{.in = 1, .out = 8, .kernel = 3, .padding = 1}));
  fovea::nn::Linear hidden = register_module("hidden", fovea::nn::Linear(9, 32));
  fovea::nn::Linear head = register_module("head", fovea::nn::Linear(32, 1));
};

class MeasureDiscs : public fovea::Task {
 public:
  torch::nn::Module& network() override { return network_; }
  const fovea::Dataset& training_data() const override { return training_; }
  const fovea::Dataset* validation_data() const override { return &validation_; }

  fovea::Fields forward(const fovea::Batch& batch) override {
    return {{"diameter", network_.forward(batch["image"], batch["pixel_size"])}};
  }
  std::vector<fovea::LossTerm> loss(const fovea::Fields& outputs,
                                    const fovea::Batch& batch) override {
    return {{.name = "square", .sum = (outputs["diameter"] - batch["diameter"]).square().sum()}};
  }

  fovea::Fields score_rows(const fovea::Fields& outputs, const fovea::Batch& batch) override {
    return {{"error", (outputs["diameter"] / batch["diameter"] - 1).abs()}};
  }
  fovea::Metrics score(const fovea::Fields& rows) const override {
    return {{"relative_error", rows["error"].mean().item<double>()}};
  }
  fovea::Goal goal() const override { return {.metric = "relative_error"}; }

 private:
  Network network_;
  Discs training_{512, fovea::Key(1)};
  Discs validation_{128, fovea::Key(2)};
};

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: two_inputs RUN\n";
    return 2;
  }
  try {
    const fovea::Machine machine = fovea::set_up_machine({});
    at::manual_seed(0);
    MeasureDiscs task;
    const fovea::RunFolder folder(words[1]);
    fovea::Trainer trainer(task, {.epochs = 12, .optimizer = {.lr = 0.02}}, machine, &folder);
    std::cout << fovea::to_text(trainer.fit().validation.metrics) << '\n';
    return 0;
  } catch (const fovea::Stopped& stop) {
    std::cerr << stop.what() << '\n';
    return 128 + stop.signal();
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
