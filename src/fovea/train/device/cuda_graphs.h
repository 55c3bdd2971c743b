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
  struct Capture {
    std::size_t graph = 0;
    /// Of the device's memory: what the graph has added to the working memory, and what is left.
    std::size_t taken_bytes = 0;
    std::size_t free_bytes = 0;
  };

  /// False in a build without CUDA's headers.
  static bool are_built();
  static std::unique_ptr<CudaGraphs> make(at::Device device);

  virtual ~CudaGraphs() = default;

  /// Runs `work` in its turn, but on the stream of the captures, for which libraries set up their
  /// workspaces on first use.
  virtual void warm_up(const std::function<void()>& work) = 0;
  /// Captures what `work` queues, without running it. After c10::OutOfMemoryError the device is
  /// still usable, but this object is not.
  virtual Capture capture(const std::function<void()>& work) = 0;
  virtual void replay(std::size_t graph) = 0;
};

}  // namespace fovea
