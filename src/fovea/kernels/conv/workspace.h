#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {

/// Scratch memory for one call of a kernel. It belongs to the calling thread and is kept for its
/// next call, so a steady step meets no page faults. A thread has one Workspace at a time.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  /// Uninitialised floats that start on a cache line.
  float* take(int64_t floats);
  const float* zeros(int64_t floats);
  /// Far from the memory of all other threads. A processor that follows the long strides between
  /// planes fetches well past their end, and would take a neighbour's lines from its cache.
  float* take_for(int thread, int64_t floats);
};

/// Separate scratch memory for each thread of run_tasks().
class PerThread {
 public:
  PerThread(Workspace& workspace, int64_t floats);
  float* operator[](int thread) const { return parts_[thread]; }

 private:
  std::vector<float*> parts_;
};

/// Uninitialised floats that start on a cache line, for code that runs while a Workspace is in use.
class ScratchBuffer {
 public:
  /// What it gave before is no longer valid.
  float* take(int64_t floats) {
    lines_.resize(std::max<size_t>(lines_.size(), parts_of(floats, kLineFloats)));
    return lines_.front().data();
  }

 private:
  struct alignas(kLineFloats * sizeof(float)) Line : std::array<float, kLineFloats> {};

  std::vector<Line> lines_;
};

/// target[i] = scale * (parts[0][i] + parts[1][i] + ...) for each of `groups` runs of `count`
/// parts, each of `floats` values. The order of the sum does not depend on the threads.
void add_parts(const float* parts, int64_t groups, int64_t count, int64_t floats, float scale,
               float* target);

}  // namespace fovea::kernels
