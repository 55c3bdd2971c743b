#pragma once

#include <c10/core/Device.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace fovea {

/// Captured GPU work, each graph of which is then queued again in one call. They share their
/// working memory, so use one's results before replaying another.
class CudaGraphs {
 public:
  /// False in a build without CUDA's headers.
  static bool are_built();

  explicit CudaGraphs(at::Device device);
  CudaGraphs(const CudaGraphs&) = delete;
  CudaGraphs& operator=(const CudaGraphs&) = delete;
  ~CudaGraphs();

  /// Captures what `work` queues, without running it, and gives the graph's number.
  std::size_t capture(const std::function<void()>& work);
  void replay(std::size_t graph);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fovea
