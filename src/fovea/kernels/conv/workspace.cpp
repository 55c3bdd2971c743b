#include "fovea/kernels/conv/workspace.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <new>

#include "fovea/base/poison.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

constexpr int64_t kHugePageBytes = int64_t{2} << 20;
constexpr int64_t kHugePageFloats = kHugePageBytes / sizeof(float);

struct FreeArena {
  void operator()(float* data) const { std::free(data); }
};

/// Pages that are never touched cost nothing, so arenas are generous and rarely outgrown.
struct Arena {
  explicit Arena(int64_t wanted) : floats(parts_of(wanted, kHugePageFloats) * kHugePageFloats) {
    data.reset(static_cast<float*>(std::aligned_alloc(kHugePageBytes, floats * sizeof(float))));
    if (!data) {
      throw std::bad_alloc();
    }
#ifdef MADV_HUGEPAGE
    // A transform touches dozens of planes at once, which would overrun the TLB on small pages.
    madvise(data.get(), floats * sizeof(float), MADV_HUGEPAGE);
#endif
  }

  int64_t floats;
  std::unique_ptr<float, FreeArena> data;
};

/// The last is in use. Those before it were outgrown during the current call.
thread_local std::vector<Arena> thread_arenas;

/// Under the sanitizer, the pieces of the current call, each an allocation of its own.
thread_local std::vector<std::unique_ptr<float, FreeArena>> thread_pieces;
/// And there, what lies between the parts of two threads.
constexpr int64_t kGuardFloats = kHasAddressSanitizer ? kLineFloats : 0;

int64_t in_whole_lines(int64_t floats) { return parts_of(floats, kLineFloats) * kLineFloats; }

float* take_guarded(int64_t floats) {
  void* piece =
      std::aligned_alloc(kLineFloats * sizeof(float), in_whole_lines(floats) * sizeof(float));
  return thread_pieces.emplace_back(static_cast<float*>(piece)).get();
}

}  // namespace

Workspace::Workspace() {
  if (kHasAddressSanitizer) {
    thread_pieces.clear();
  }
  if (thread_arenas.size() > 1) {
    thread_arenas.erase(thread_arenas.begin(), thread_arenas.end() - 1);
  }
}

float* Workspace::take(int64_t floats) {
  if (kHasAddressSanitizer) {
    return take_guarded(floats);
  }
  const int64_t start = used_;
  used_ += in_whole_lines(floats);
  if (thread_arenas.empty() || used_ > thread_arenas.back().floats) {
    thread_arenas.emplace_back(std::max(2 * used_, 32 * kHugePageFloats));
  }
  return thread_arenas.back().data.get() + start;
}

const float* Workspace::zeros(int64_t floats) {
  float* data = take(floats);
  std::fill_n(data, floats, 0.F);
  return data;
}

PerThread::PerThread(Workspace& workspace, int64_t floats)
    : stride_(in_whole_lines(floats) + kGuardFloats),
      data_(workspace.take(stride_ * thread_count())) {
  for (int thread = 1; thread <= thread_count(); ++thread) {
    poison((*this)[thread] - kGuardFloats, kGuardFloats * sizeof(float));
  }
}

void add_parts(const float* parts, int64_t groups, int64_t count, int64_t floats, float scale,
               float* target) {
  constexpr int64_t kRun = 2048;
  // Subtotals keep the rounding error of a long sum small.
  constexpr int64_t kSubtotalParts = 128;
  const int64_t runs = parts_of(floats, kRun);
  run_tasks(groups * runs, [&](int64_t task, int) {
    const int64_t group = task / runs;
    const Range run = Range{0, floats}.piece(task % runs, kRun);
    float* total = target + group * floats + run.begin;
    std::fill_n(total, run.size(), 0.F);
    std::array<float, kRun> subtotal;
    for (int64_t first = 0; first < count; first += kSubtotalParts) {
      std::fill_n(subtotal.begin(), run.size(), 0.F);
      for (int64_t part = first; part < std::min(count, first + kSubtotalParts); ++part) {
        const float* values = parts + (group * count + part) * floats + run.begin;
        for (int64_t index = 0; index < run.size(); ++index) {
          subtotal[index] += values[index];
        }
      }
      for (int64_t index = 0; index < run.size(); ++index) {
        total[index] += scale * subtotal[index];
      }
    }
  });
}

}  // namespace fovea::kernels
