// Clang calls LLVM's OpenMP runtime, and PyTorch's wheels bring GNU's. With both in one process,
// their idle threads spin against each other. This gives Clang's one call to GNU's runtime.
#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <tuple>

extern "C" void GOMP_parallel(void (*run)(void*), void* data, unsigned threads, unsigned flags);
extern "C" int omp_get_thread_num();

namespace {

/// The function of a region takes two thread numbers and then its shared variables. It never reads
/// the arguments past its own.
struct ParallelRegion {
  void (*function)(std::int32_t*, std::int32_t*, ...);
  std::array<void*, 16> shared;
};

void run_parallel_region(void* data) {
  const auto& region = *static_cast<const ParallelRegion*>(data);
  std::int32_t thread = omp_get_thread_num();
  std::apply([&](auto... shared) { region.function(&thread, &thread, shared...); }, region.shared);
}

}  // namespace

extern "C" void __kmpc_fork_call(void* /*place*/, std::int32_t count,
                                 decltype(ParallelRegion::function) function, ...) {
  ParallelRegion region{function, {}};
  std::va_list arguments;
  va_start(arguments, function);
  for (std::int32_t index = 0; index < count; ++index) {
    region.shared.at(index) = va_arg(arguments, void*);
  }
  va_end(arguments);
  GOMP_parallel(run_parallel_region, &region, 0, 0);
}
