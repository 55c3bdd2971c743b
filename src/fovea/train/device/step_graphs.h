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
/// When memory runs short, all graphs are dropped, and every later pass is an ordinary one.
class StepGraphs {
 public:
  /// It may be run again after c10::OutOfMemoryError, so it must then leave the buffers as it found
  /// them.
  using Pass = std::function<DeviceVerdict(const Batch& batch, bool is_captured)>;
  /// Sets what a pass reads beside the batch, given an earlier pass of the same shapes.
  using Prepare = std::function<void(const DeviceVerdict& earlier)>;
  using MakeGraphs = std::function<std::unique_ptr<CudaGraphs>()>;

  StepGraphs(torch::nn::Module& network, MakeGraphs make_graphs);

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

  /// Empty if there is too little memory for graphs.
  std::optional<DeviceVerdict> run_with_graphs(const Batch& batch, const Prepare& prepare,
                                               const Pass& pass);
  std::optional<DeviceVerdict> warm_up(const Batch& batch, const Pass& pass);
  /// Whether the graph fits, with room to spare.
  bool capture(Shape& shape, const Batch& batch, const Pass& pass);
  void drop_graphs();
  std::vector<std::int64_t> network_state() const;

  MakeGraphs make_graphs_;
  std::vector<const torch::nn::Module*> modules_;
  std::vector<at::Tensor> parameters_;
  std::vector<std::int64_t> captured_state_;
  std::unique_ptr<CudaGraphs> graphs_;
  std::map<std::string, Shape> shapes_;
  std::size_t count_ = 0;
  std::size_t graph_bytes_ = 0;
  bool has_given_up_ = false;
};

}  // namespace fovea
