#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/train/device/cuda_graphs.h"
#include "fovea/train/device/device_verdict.h"

namespace fovea {

/// Queuing a small network's operations one by one takes longer than a GPU needs to run them. So a
/// pass whose shapes keep coming back is captured once as a CUDA graph, and then replayed.
class StepGraphs {
 public:
  using Pass = std::function<DeviceVerdict(const Batch& batch, bool is_captured)>;
  /// Sets what a pass reads beside the batch, given an earlier pass of the same shapes.
  using Prepare = std::function<void(const DeviceVerdict& earlier)>;

  StepGraphs(torch::nn::Module& network, at::Device device);

  /// Runs or replays `pass`. The result and the gradients hold until the next call.
  DeviceVerdict run(const Batch& batch, const Prepare& prepare, const Pass& pass);
  std::size_t count() const { return count_; }

 private:
  struct Shape {
    int sightings = 0;
    DeviceVerdict verdict;
    std::optional<std::size_t> graph;
    Batch inputs;
    /// One for each parameter; undefined where it got none.
    std::vector<at::Tensor> gradients;
  };

  std::vector<std::int64_t> network_state() const;
  void capture(Shape& shape, const Batch& batch, const Pass& pass);

  at::Device device_;
  std::vector<const torch::nn::Module*> modules_;
  std::vector<at::Tensor> parameters_;
  std::vector<std::int64_t> captured_state_;
  std::unique_ptr<CudaGraphs> graphs_;
  std::map<std::string, Shape> shapes_;
  std::size_t count_ = 0;
};

}  // namespace fovea
