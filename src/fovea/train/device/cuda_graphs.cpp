#include "fovea/train/device/cuda_graphs.h"

#include "fovea/base/error.h"

#if __has_include("fovea_has_cuda.h")
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <deque>

namespace fovea {

struct CudaGraphs::State {
  c10::cuda::CUDAStream stream;
  c10::MempoolId_t pool = at::cuda::graph_pool_handle();
  std::deque<at::cuda::CUDAGraph> graphs;
};

bool CudaGraphs::are_built() { return true; }

CudaGraphs::CudaGraphs(at::Device device)
    // Of high priority only so that it is never the loader's stream: the pool's come round.
    : state_(std::make_unique<State>(
          State{.stream = c10::cuda::getStreamFromPool(/*isHighPriority=*/true, device.index())})) {
}

std::size_t CudaGraphs::capture(const std::function<void()>& work) {
  c10::cuda::getCurrentCUDAStream(state_->stream.device_index()).synchronize();
  const c10::cuda::CUDAStreamGuard on_own_stream(state_->stream);
  at::cuda::CUDAGraph& graph = state_->graphs.emplace_back();
  // The loader's threads go on allocating and copying meanwhile.
  graph.capture_begin(state_->pool, cudaStreamCaptureModeThreadLocal);
  try {
    work();
  } catch (const std::exception& failure) {
    const std::string cause = failure.what();
    try {
      graph.capture_end();
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): it repeats the first failure.
    }
    throw Error(
        "the step could not be captured as a CUDA graph; --kernels reference does without that: {}",
        cause);
  }
  graph.capture_end();
  return state_->graphs.size() - 1;
}

void CudaGraphs::replay(std::size_t graph) { state_->graphs.at(graph).replay(); }

}  // namespace fovea

#else

namespace fovea {

struct CudaGraphs::State {};

bool CudaGraphs::are_built() { return false; }

CudaGraphs::CudaGraphs(at::Device device) {
  throw Error("steps on {} cannot be captured as CUDA graphs: Fovea was built without CUDA",
              device.str());
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): no object exists to call these on.
std::size_t CudaGraphs::capture(const std::function<void()>& /*work*/) { return 0; }
void CudaGraphs::replay(std::size_t /*graph*/) {}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace fovea
#endif

fovea::CudaGraphs::~CudaGraphs() = default;
