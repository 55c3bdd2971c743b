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

int64_t in_whole_lines(int64_t floats) { return parts_of(floats, kLineFloats) * kLineFloats; }

/// Hands out pieces one after the other.
class Region {
 public:
  void start_again() {
    used_ = 0;
    pieces_.clear();
    if (arenas_.size() > 1) {
      arenas_.erase(arenas_.begin(), arenas_.end() - 1);
    }
  }

  float* take(int64_t floats) {
    const int64_t length = in_whole_lines(floats);
    if (kHasAddressSanitizer) {
      void* piece = std::aligned_alloc(kLineFloats * sizeof(float), length * sizeof(float));
      return pieces_.emplace_back(static_cast<float*>(piece)).get();
    }
    used_ += length;
    if (arenas_.empty() || used_ > arenas_.back().floats) {
      arenas_.emplace_back(std::max(2 * used_, 16 * kHugePageFloats));
    }
    return arenas_.back().data.get() + (used_ - length);
  }

 private:
  int64_t used_ = 0;
  /// The last is in use. Those before it were outgrown during the current call.
  std::vector<Arena> arenas_;
  /// Under the sanitizer, each piece is an allocation of its own.
  std::vector<std::unique_ptr<float, FreeArena>> pieces_;
};

/// Of the calling thread: the first is shared, and then there is one for each thread of its tasks.
thread_local std::vector<Region> regions;

}  // namespace

Workspace::Workspace() {
  regions.resize(std::max<size_t>(regions.size(), thread_count() + 1));
  for (Region& region : regions) {
    region.start_again();
  }
}

float* Workspace::take(int64_t floats) { return regions.front().take(floats); }

float* Workspace::take_for(int thread, int64_t floats) { return regions[thread + 1].take(floats); }

const float* Workspace::zeros(int64_t floats) {
  float* data = take(floats);
  std::fill_n(data, floats, 0.F);
  return data;
}

PerThread::PerThread(Workspace& workspace, int64_t floats) : parts_(thread_count()) {
  for (int thread = 0; thread < thread_count(); ++thread) {
    parts_[thread] = workspace.take_for(thread, floats);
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
        for (int64_t index = 0; index < run.size(); index += kLineFloats) {
          __builtin_prefetch(values + floats + index, 0, 2);
        }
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
