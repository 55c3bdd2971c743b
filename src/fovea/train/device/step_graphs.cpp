#include "fovea/train/device/step_graphs.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "fovea/base/log/log.h"

namespace fovea {
namespace {

// The first passes let cuDNN and cuBLAS set themselves up, which cannot be captured.
constexpr int kPassesBeforeCapture = 2;
// Each graph keeps a set of gradients.
constexpr std::size_t kMostGraphs = 8;
constexpr std::size_t kMostShapes = 256;
// Validation cannot use the graphs' memory, so this share of it must be free beside them.
constexpr double kRoomForValidation = 0.5;

std::string shapes_of(const Batch& batch) {
  std::string text;
  for (const auto& [name, tensor] : batch.fields) {
    text += fmt::format("{} {} {} {};", name, c10::toString(tensor.scalar_type()),
                        fmt::join(tensor.sizes(), "x"), fmt::join(tensor.strides(), ","));
  }
  return text;
}

}  // namespace

StepGraphs::StepGraphs(torch::nn::Module& network, MakeGraphs make_graphs)
    : make_graphs_(std::move(make_graphs)), modules_{&network} {
  for (const auto& part : network.modules(false)) {
    modules_.push_back(part.get());
  }
  for (const at::Tensor& parameter : network.parameters()) {
    if (parameter.defined()) {
      parameters_.push_back(parameter);
    }
  }
}

DeviceVerdict StepGraphs::run(const Batch& batch, const Prepare& prepare, const Pass& pass) {
  if (!has_given_up_) {
    if (std::optional<DeviceVerdict> verdict = run_with_graphs(batch, prepare, pass)) {
      return *std::move(verdict);
    }
    has_given_up_ = true;
    for (const at::Tensor& parameter : parameters_) {
      parameter.mutable_grad().reset();
    }
    drop_graphs();
    log_warning("the GPU has too little memory for CUDA graphs; going on without them");
  }
  return pass(batch, false);
}

std::optional<DeviceVerdict> StepGraphs::run_with_graphs(const Batch& batch, const Prepare& prepare,
                                                         const Pass& pass) {
  if (std::vector<std::int64_t> state = network_state(); state != captured_state_) {
    drop_graphs();
    graphs_ = make_graphs_();
    captured_state_ = std::move(state);
  }
  const std::string key = shapes_of(batch);
  if (shapes_.size() == kMostShapes && !shapes_.contains(key)) {
    return warm_up(batch, pass);
  }
  Shape& shape = shapes_[key];
  if (!shape.graph && (shape.sightings < kPassesBeforeCapture || count_ == kMostGraphs)) {
    shape.sightings = std::min(shape.sightings + 1, kPassesBeforeCapture);
    std::optional<DeviceVerdict> verdict = warm_up(batch, pass);
    shape.verdict = verdict.value_or(DeviceVerdict());
    return verdict;
  }

  prepare(shape.verdict);
  if (!shape.graph && !capture(shape, batch, pass)) {
    return std::nullopt;
  }
  for (const auto& [name, tensor] : batch.fields) {
    shape.inputs[name].copy_(tensor);
  }
  graphs_->replay(shape.graph.value_or(0));
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    parameters_[index].mutable_grad() = shape.gradients[index];
  }
  return shape.verdict;
}

std::optional<DeviceVerdict> StepGraphs::warm_up(const Batch& batch, const Pass& pass) {
  std::optional<DeviceVerdict> verdict;
  try {
    graphs_->warm_up([&] { verdict = pass(batch, false); });
  } catch (const c10::OutOfMemoryError&) {
    if (count_ == 0) {
      throw;
    }
  }
  return verdict;
}

bool StepGraphs::capture(Shape& shape, const Batch& batch, const Pass& pass) {
  CudaGraphs::Capture captured;
  try {
    shape.inputs.draws = batch.draws;
    for (const auto& [name, tensor] : batch.fields) {
      shape.inputs.fields.set(name, at::empty_like(tensor));
    }
    captured = graphs_->capture([&] { shape.verdict = pass(shape.inputs, true); });
  } catch (const c10::OutOfMemoryError&) {
    return false;
  }
  shape.graph = captured.graph;
  shape.gradients.reserve(parameters_.size());
  for (const at::Tensor& parameter : parameters_) {
    shape.gradients.push_back(parameter.grad());
  }
  ++count_;
  graph_bytes_ += captured.taken_bytes;
  return static_cast<double>(captured.free_bytes) >=
         kRoomForValidation * static_cast<double>(graph_bytes_);
}

void StepGraphs::drop_graphs() {
  shapes_.clear();
  graphs_.reset();
  count_ = 0;
  graph_bytes_ = 0;
}

// What a graph takes for granted: each part's mode, what is frozen, and where weights lie.
std::vector<std::int64_t> StepGraphs::network_state() const {
  std::vector<std::int64_t> state;
  state.reserve(modules_.size() + 2 * parameters_.size());
  for (const torch::nn::Module* part : modules_) {
    state.push_back(part->is_training() ? 1 : 0);
  }
  for (const at::Tensor& parameter : parameters_) {
    state.push_back(parameter.requires_grad() ? 1 : 0);
    state.push_back(reinterpret_cast<std::intptr_t>(parameter.const_data_ptr()));
  }
  return state;
}

}  // namespace fovea
