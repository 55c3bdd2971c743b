#include "fovea/train/device/cuda_graphs.h"

#include "fovea/base/error.h"

#if __has_include("fovea_has_cuda.h")
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <algorithm>
#include <deque>
#include <exception>

namespace fovea {
namespace {

void queue_behind(c10::cuda::CUDAStream later, c10::cuda::CUDAStream earlier) {
  at::cuda::CUDAEvent reached;
  reached.record(earlier);
  reached.block(later);
}

std::size_t free_device_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&available, &total));
  return available;
}

std::exception_ptr failure_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {
    return std::current_exception();
  }
  return nullptr;
}

[[noreturn]] void throw_capture_failure(const std::exception_ptr& failure) {
  std::string cause;
  try {
    std::rethrow_exception(failure);
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::AcceleratorError& error) {
    // The driver needs memory of its own for a graph.
    TORCH_CHECK_WITH(OutOfMemoryError, error.get_error_code() != cudaErrorMemoryAllocation,
                     error.what_without_backtrace());
    cause = error.what();
  } catch (const std::exception& error) {
    cause = error.what();
  }
  throw Error(
      "the step could not be captured as a CUDA graph; --kernels reference does without that: {}",
      cause);
}

class DeviceGraphs : public CudaGraphs {
 public:
  explicit DeviceGraphs(at::Device device)
      // Of high priority only so that it is never the loader's stream: the pool's come round.
      : stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/true, device.index())) {}

  void warm_up(const std::function<void()>& work) override {
    // As each stream waits for the other, neither reuses memory that the other still reads.
    const c10::cuda::CUDAStream usual = c10::cuda::getCurrentCUDAStream(stream_.device_index());
    queue_behind(stream_, usual);
    const c10::cuda::CUDAStreamGuard on_own_stream(stream_);
    const std::exception_ptr failure = failure_of(work);
    queue_behind(usual, stream_);
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

  Capture capture(const std::function<void()>& work) override {
    c10::cuda::getCurrentCUDAStream(stream_.device_index()).synchronize();
    const c10::cuda::CUDAStreamGuard on_own_stream(stream_);
    // A graph cannot use the allocator's cached blocks, and during a capture none can be released.
    c10::cuda::CUDACachingAllocator::emptyCache();
    const std::size_t before = free_device_bytes();

    at::cuda::CUDAGraph& graph = graphs_.emplace_back();
    // The loader's threads go on allocating and copying meanwhile.
    graph.capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
    const std::exception_ptr failure = failure_of(work);
    const std::exception_ptr late_failure = failure_of([&] { graph.capture_end(); });
    if (failure || late_failure) {
      throw_capture_failure(failure ? failure : late_failure);
    }
    const std::size_t after = free_device_bytes();
    return {graphs_.size() - 1, before - std::min(before, after), after};
  }

  void replay(std::size_t graph) override { graphs_.at(graph).replay(); }

 private:
  c10::cuda::CUDAStream stream_;
  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::deque<at::cuda::CUDAGraph> graphs_;
};

}  // namespace

bool CudaGraphs::are_built() { return true; }

std::unique_ptr<CudaGraphs> CudaGraphs::make(at::Device device) {
  return std::make_unique<DeviceGraphs>(device);
}

}  // namespace fovea

#else

namespace fovea {

bool CudaGraphs::are_built() { return false; }

std::unique_ptr<CudaGraphs> CudaGraphs::make(at::Device device) {
  throw Error("steps on {} cannot be captured as CUDA graphs: Fovea was built without CUDA",
              device.str());
}

}  // namespace fovea
#endif
