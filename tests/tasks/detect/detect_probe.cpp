// detect_probe geometry|step|samples IN.safetensors OUT.safetensors

#include <ATen/ATen.h>

#include <cstdio>

#include "fovea/data/study/read_study.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/tasks/detect/data/reader.h"
#include "fovea/tasks/detect/task.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/safetensors.h"

namespace fovea::detect {
namespace {

/// From the quadrilaterals `first` and `second`, float64 [n, 8].
StateDict probe_geometry(const Safetensors& given) {
  const at::Tensor first = given.tensors.at("first");
  const at::Tensor second = given.tensors.at("second");
  std::vector<double> values;
  for (std::int64_t i = 0; i < first.size(0); ++i) {
    const Quad a = quad_from({first.const_data_ptr<double>() + 8 * i, 8});
    const Quad b = quad_from({second.const_data_ptr<double>() + 8 * i, 8});
    const Rectangle box = enclosing_rectangle(a);
    values.insert(values.end(),
                  {iou(a, b), box.center.x, box.center.y, box.width, box.height, box.angle});
  }
  const at::Tensor table = at::tensor(values, at::kDouble).view({-1, 6});
  return {{"iou", table.select(1, 0)}, {"rectangle", table.narrow(1, 1, 5)}};
}

/// `boxes`: float64 [n, 7], each an image, a class and a rectangle in cells.
Batch probe_batch(const at::Tensor& images, const at::Tensor& boxes, std::int64_t classes) {
  std::vector<std::vector<CellBox>> by_image(images.size(0));
  for (std::int64_t i = 0; i < boxes.size(0); ++i) {
    const double* row = boxes.const_data_ptr<double>() + 7 * i;
    by_image[static_cast<std::size_t>(row[0])].push_back(
        {canonical({{row[2], row[3]}, row[4], row[5], row[6]}), static_cast<int>(row[1])});
  }
  std::vector<Fields> samples;
  samples.reserve(by_image.size());
  for (const std::vector<CellBox>& own : by_image) {
    Fields sample =
        encode_targets(own, classes, {images.size(3) / kStride, images.size(2) / kStride});
    sample.set("image", images[std::ssize(samples)]);
    samples.push_back(sample);
  }
  return {collate_targets(samples), std::vector<Draw>(samples.size())};
}

/// Targets, loss terms and gradients of one training step with two classes.
StateDict probe_step(const Safetensors& given) {
  nn::set_fast_kernels(given.metadata.at("kernels") == "fast");
  const StateDict weights = take_prefix(given.tensors, "weights.");
  const auto network =
      std::make_shared<Network>(Architecture{.head_norm = has_head_norm(weights)}, 2);
  load_strict(*network, weights, "weights");
  DetectionTask task({.network = network});
  const Batch batch = probe_batch(given.tensors.at("images"), given.tensors.at("boxes"), 2);

  StateDict shown(batch.fields.begin(), batch.fields.end());
  at::Tensor total = at::zeros({});
  for (const LossTerm& term : task.loss(task.forward(batch), batch)) {
    const at::Tensor mean = term.sum / task.denominator(term.name, batch);
    shown["loss." + term.name] = mean.detach();
    total = total + mean;
  }
  total.backward();
  for (const auto& parameter : network->named_parameters()) {
    shown["gradient." + parameter.key()] = parameter.value().grad();
    shown["position." + parameter.key()] = at::scalar_tensor(std::ssize(shown), at::kLong);
  }
  return shown;
}

/// The training samples of `data`, at `size` and under `augment`.
StateDict probe_samples(const Safetensors& given) {
  const Study study =
      read_study(std::make_shared<SceneReader>(), {.data = {.data = given.metadata.at("data")}});
  const ViewDataset data(
      study, study.all(),
      {.classes = study.classes, .preprocessing = {std::stoi(given.metadata.at("size"))}},
      {.augment = given.metadata.at("augment")});
  std::vector<Fields> samples;
  samples.reserve(data.size());
  for (std::int64_t i = 0; i < data.size(); ++i) {
    samples.push_back(data.get({.index = i, .training = true, .key = Key(i)}));
  }
  const Fields batch = data.collate(samples);
  return {batch.begin(), batch.end()};
}

}  // namespace
}  // namespace fovea::detect

int main(int count, char** words) {
  using namespace fovea::detect;
  try {
    const std::vector<std::string> arguments(words, words + count);
    const std::string& mode = arguments.at(1);
    const auto show = mode == "geometry" ? probe_geometry
                      : mode == "step"   ? probe_step
                                         : probe_samples;
    fovea::write_safetensors(arguments.at(3), {show(fovea::read_safetensors(arguments.at(2)))});
    return 0;
  } catch (const std::exception& fault) {
    std::fputs(fault.what(), stderr);
    return 1;
  }
}
