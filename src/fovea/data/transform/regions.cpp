#include "fovea/data/transform/regions.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <cmath>
#include <limits>
#include <queue>
#include <vector>

#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

constexpr double kNoDistance = std::numeric_limits<double>::infinity();

/// Adds a run of equal labels within a row, which starts at `first`.
template <typename Label>
void add_run(const Label* first, const VoxelBox& run, const Index3& sizes, RegionFacts& facts) {
  const std::int64_t length = run.sizes()[2];
  facts.box = facts.voxels == 0 ? run : facts.box.with(run);
  facts.voxels += length;
  const Index3 strides = {sizes[1] * sizes[2], sizes[2], 1};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    facts.centre[axis] += 0.5 * length * (run.begin[axis] + run.end[axis] - 1);
    for (const std::int64_t side : {-1, 1}) {
      if (side < 0 ? run.begin[axis] == 0 : run.end[axis] == sizes[axis]) {
        continue;
      }
      const Label* beside = first + (side * strides[axis]);
      facts.faces[axis] += axis == 2 ? 1 : length - std::count(beside, beside + length, *first);
    }
  }
  if (run.begin[1] > 0) {
    facts.solid += std::count(first - sizes[2] + 1, first - sizes[2] + length, *first);
  }
}

/// Felzenszwalb and Huttenlocher's lower envelope of parabolas, for one line of squared distances.
class LineEnvelope {
 public:
  void lower(float* squares, std::int64_t length, std::int64_t stride, double step) {
    parabolas_.clear();
    for (std::int64_t index = 0; index < length; ++index) {
      Parabola next{index * step, squares[index * stride], -kNoDistance};
      if (next.height == kNoDistance) {
        continue;
      }
      for (; !parabolas_.empty(); parabolas_.pop_back()) {
        const Parabola& last = parabolas_.back();
        next.start =
            ((next.height - last.height) / (next.place - last.place) + next.place + last.place) / 2;
        if (next.start > last.start) {
          break;
        }
      }
      parabolas_.push_back(next);
    }
    auto lowest = parabolas_.begin();
    for (std::int64_t index = 0; index < length && !parabolas_.empty(); ++index) {
      while (lowest + 1 != parabolas_.end() && lowest[1].start < index * step) {
        ++lowest;
      }
      const double gap = (index * step) - lowest->place;
      squares[index * stride] = static_cast<float>((gap * gap) + lowest->height);
    }
  }

 private:
  struct Parabola {
    double place;
    double height;
    /// From here on it is the lowest.
    double start;
  };

  std::vector<Parabola> parabolas_;
};

}  // namespace

std::map<std::int64_t, RegionFacts> region_facts(const at::Tensor& labels) {
  const Index3 sizes = sizes_of(labels);
  std::map<std::int64_t, RegionFacts> all;
  with_label_values(labels, [&](const auto* row) {
    for (std::int64_t z = 0; z < sizes[0]; ++z) {
      for (std::int64_t y = 0; y < sizes[1]; ++y, row += sizes[2]) {
        for (std::int64_t x = 0, end = 0; x < sizes[2]; x = end) {
          const auto differs = [&](auto label) { return label != row[x]; };
          end = std::find_if(row + x, row + sizes[2], differs) - row;
          add_run(row + x, {{z, y, x}, {z + 1, y + 1, end}}, sizes, all[row[x]]);
        }
      }
    }
  });
  for (auto& [label, facts] : all) {
    for (double& sum : facts.centre) {
      sum /= static_cast<double>(facts.voxels);
    }
  }
  return all;
}

at::Tensor relabelled(const at::Tensor& labels,
                      const std::map<std::int64_t, std::int64_t>& replacements,
                      at::ScalarType type) {
  at::Tensor result = at::empty(labels.sizes(), type);
  with_label_values(labels, [&]<typename Label>(const Label* from) {
    with_label_values(result, [&]<typename Target>(const Target* /*values*/) {
      const Label* end = from + labels.numel();
      for (auto* to = result.data_ptr<Target>(); from < end;) {
        const Label* next = std::find_if(from, end, [&](Label label) { return label != *from; });
        const auto found = replacements.find(*from);
        to = std::fill_n(to, next - from,
                         static_cast<Target>(found == replacements.end() ? *from : found->second));
        from = next;
      }
    });
  });
  return result;
}

at::Tensor distances_to(const at::Tensor& marked, const Spacing& spacing) {
  at::Tensor squares = at::full(marked.sizes(), kNoDistance, at::kFloat).masked_fill_(marked, 0);
  float* values = squares.data_ptr<float>();
  for (std::int64_t axis = 0; axis < 3; ++axis) {
    const std::int64_t length = squares.size(axis);
    const std::int64_t stride = squares.stride(axis);
    const auto lower_lines = [&](std::int64_t begin, std::int64_t end) {
      LineEnvelope envelope;
      for (std::int64_t line = begin; line < end; ++line) {
        envelope.lower(values + (line / stride * stride * length) + (line % stride), length, stride,
                       spacing[axis]);
      }
    };
    at::parallel_for(0, length > 1 ? squares.numel() / length : 0, 1024, lower_lines);
  }
  return squares.sqrt_();
}

at::Tensor surface_of(const at::Tensor& marked, bool has_depth) {
  at::Tensor inside = marked.clone(at::MemoryFormat::Contiguous);
  for (std::int64_t axis = has_depth ? 0 : 1; axis < 3; ++axis) {
    inside.slice(axis, 1).logical_and_(marked.slice(axis, 0, -1));
    inside.slice(axis, 0, -1).logical_and_(marked.slice(axis, 1));
    inside.select(axis, 0).zero_();
    inside.select(axis, -1).zero_();
  }
  return inside.logical_xor_(marked);
}

at::Tensor connected_regions(const at::Tensor& marked) {
  const at::Tensor dense = marked.contiguous();
  const bool* is_marked = dense.const_data_ptr<bool>();
  const Index3 sizes = sizes_of(dense);
  at::Tensor regions = at::zeros(dense.sizes(), at::kInt);
  auto* labels = regions.data_ptr<std::int32_t>();
  std::queue<std::int64_t> open;
  std::int32_t next = 1;
  const auto reach = [&](std::int64_t voxel) {
    if (is_marked[voxel] && labels[voxel] == 0) {
      labels[voxel] = next;
      open.push(voxel);
    }
  };
  for (std::int64_t voxel = 0; voxel < voxel_count(sizes); ++voxel) {
    reach(voxel);
    const bool starts_region = !open.empty();
    for (; !open.empty(); open.pop()) {
      for_neighbours(open.front(), sizes,
                     [&](std::int64_t next, std::size_t /*axis*/) { reach(next); });
    }
    next += starts_region ? 1 : 0;
  }
  return regions;
}

at::Tensor with_holes_filled(const at::Tensor& marked) {
  const at::Tensor around = at::constant_pad_nd(marked.logical_not(), {1, 1, 1, 1, 1, 1}, 1);
  const Index3 sizes = sizes_of(marked);
  return VoxelBox{{1, 1, 1}, {sizes[0] + 1, sizes[1] + 1, sizes[2] + 1}}.of(
             connected_regions(around)) != 1;
}

}  // namespace fovea
