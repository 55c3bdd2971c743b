#include "fovea/infer/slices.h"

#include <ATen/ATen.h>

#include <map>

namespace fovea::infer {
namespace {

/// Puts the parts of a block together, and hands on each wanted slice once its sources are whole.
class SliceGatherer {
 public:
  SliceGatherer(const std::array<AxisTaps, 3>& taps, const VoxelBox& block, const SliceSink& sink)
      : block_(block),
        deep_(taps[0]),
        down_(taps[1].part(block.begin[1], block.end[1])),
        across_(taps[2].part(block.begin[2], block.end[2])),
        sink_(sink) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      sources_.push_back({taps[axis].first_source(block.begin[axis]),
                          taps[axis].last_source(block.end[axis] - 1) + 1});
    }
    whole_until_ = sources_[0].begin;
  }

  const Region& sources() const { return sources_; }

  void add(const Region& region, const at::Tensor& values) {
    Slab& slab = slabs_[region[0].begin];
    if (!slab.values.defined()) {
      slab.values = at::empty(
          {region[0].length(), sources_[1].length(), sources_[2].length(), values.size(0)},
          at::kFloat);
    }
    slab.values.narrow(1, region[1].begin - sources_[1].begin, region[1].length())
        .narrow(2, region[2].begin - sources_[2].begin, region[2].length())
        .copy_(values.movedim(0, 3));
    slab.filled += values.numel();
    for (auto next = slabs_.find(whole_until_);
         next != slabs_.end() && next->second.filled == next->second.values.numel();
         next = slabs_.find(whole_until_)) {
      whole_until_ += next->second.values.size(0);
    }
    for (; next_slice_ < deep_.size() && deep_.last_source(next_slice_) < whole_until_;
         ++next_slice_) {
      hand_on(next_slice_);
    }
    forget_before(next_slice_ < deep_.size() ? deep_.first_source(next_slice_) : whole_until_);
  }

 private:
  struct Slab {
    at::Tensor values;
    std::int64_t filled = 0;
  };

  at::Tensor source_slice(std::int64_t index) const {
    const auto& [first, slab] = *std::prev(slabs_.upper_bound(index));
    return slab.values.narrow(0, index - first, 1);
  }

  void hand_on(std::int64_t slice) const {
    at::Tensor values = source_slice(deep_.first_source(slice));
    if (deep_.count > 1) {
      values = values * deep_.weights[slice * deep_.count];
    }
    for (std::int64_t tap = (slice * deep_.count) + 1; tap < (slice + 1) * deep_.count; ++tap) {
      values.add_(source_slice(deep_.sources[tap]), deep_.weights[tap]);
    }
    sink_({{slice, block_.begin[1], block_.begin[2]}, {slice + 1, block_.end[1], block_.end[2]}},
          filter_axis(filter_axis(values, 1, down_), 2, across_));
  }

  /// Of a slab that is still needed in part, only that part stays.
  void forget_before(std::int64_t needed) {
    while (!slabs_.empty() && slabs_.begin()->first < std::min(needed, whole_until_)) {
      const auto node = slabs_.extract(slabs_.begin());
      const at::Tensor rest = node.mapped().values.slice(0, needed - node.key());
      if (rest.size(0) > 0) {
        slabs_[needed] = {rest.clone(), rest.numel()};
      }
    }
  }

  VoxelBox block_;
  const AxisTaps& deep_;
  AxisTaps down_;
  AxisTaps across_;
  const SliceSink& sink_;
  Region sources_;
  /// By their first slices.
  std::map<std::int64_t, Slab> slabs_;
  std::int64_t whole_until_ = 0;
  std::int64_t next_slice_ = 0;
};

/// How many blocks there are down and across.
std::array<std::int64_t, 2> block_counts(const SliceRequest& request, const at::Tensor& input) {
  constexpr std::int64_t kCopiesOfASlice = 3;
  const std::int64_t rows = request.taps[1].size();
  const std::int64_t columns = request.taps[2].size();
  const std::int64_t depth = std::min(request.tiling.size[0], input.size(1)) + kCopiesOfASlice;
  const std::int64_t floats =
      (depth * input.size(2) * input.size(3) * request.channels) +
      (kCopiesOfASlice * rows * columns * std::max(request.channels, request.sink_channels));
  std::array<std::int64_t, 2> counts = {1, 1};
  while (floats / (counts[0] * counts[1]) > request.most_floats &&
         (counts[0] < rows || counts[1] < columns)) {
    ++counts[rows * counts[1] >= columns * counts[0] ? 0 : 1];
  }
  return counts;
}

}  // namespace

void run_by_slices(const DenseModel& model, const SliceRequest& request, const at::Tensor& input,
                   const SliceSink& sink) {
  const auto [down, across] = block_counts(request, input);
  const std::int64_t rows = request.taps[1].size();
  const std::int64_t columns = request.taps[2].size();
  for (std::int64_t row = 0; row < down; ++row) {
    for (std::int64_t column = 0; column < across; ++column) {
      SliceGatherer gatherer(
          request.taps,
          {{0, rows * row / down, columns * column / across},
           {request.taps[0].size(), rows * (row + 1) / down, columns * (column + 1) / across}},
          sink);
      run_tiled(
          model, request.tiling, input,
          [&](const Region& region, const at::Tensor& values) { gatherer.add(region, values); },
          gatherer.sources());
    }
  }
}

}  // namespace fovea::infer
