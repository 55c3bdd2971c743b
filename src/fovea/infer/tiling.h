// Runs a dense model window by window, over any number of spatial axes.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fovea/infer/dense_model.h"

namespace fovea::infer {

/// What becomes of the outputs where windows overlap.
enum class Seam : std::uint8_t {
  /// Each window keeps its half. Where the overlap is twice the model's reach, that equals a whole
  /// pass. For models that take any size: windows shrink as far as their number allows.
  crop,
  /// The mean, weighted by a Gaussian around each window's centre whose standard deviation is an
  /// eighth of the window. For models of one size: windows are evenly spaced, and a smaller
  /// input is centred among zeros.
  blend,
};

struct Tiling {
  /// In input pixels, for each spatial axis: a window's length, and what neighbours share.
  std::vector<std::int64_t> size;
  std::vector<std::int64_t> overlap;
  /// Output pixels for each input pixel, along an axis.
  std::int64_t scale = 1;
  Seam seam = Seam::crop;
};

/// [begin, end) along one axis.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t length() const { return end - begin; }
};

/// A span for each spatial axis.
using Region = std::vector<Span>;

/// A view of that region of the last axes.
at::Tensor part_of(const at::Tensor& values, const Region& region);

/// Takes the finished `values` of a `region` of the output.
using PartSink = std::function<void(const Region& region, const at::Tensor& values)>;

/// Hands over each part of the output once, as soon as its last window has run, so that the whole
/// output is never held. Cropping holds one window; blending also the overlaps that still wait.
/// With a region that is `wanted`, it gives only that.
void run_tiled(const DenseModel& model, const Tiling& tiling, const at::Tensor& input,
               const PartSink& sink, const Region& wanted = {});

/// The same, with the parts put together.
DenseModel tiled(DenseModel model, Tiling tiling);

/// How often the model is called for an input whose spatial axes have these lengths.
std::int64_t window_count(const Tiling& tiling, const std::vector<std::int64_t>& lengths);

/// float64: the Gaussian of Seam::blend along one axis.
at::Tensor window_weights(std::int64_t side);

}  // namespace fovea::infer
