// Test-time augmentation of dense models. Axes are counted from the end: -1 is the last.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/infer/dense_model.h"

namespace fovea::infer {

struct Symmetries {
  /// Each of these axes is taken as it is, and mirrored.
  std::vector<std::int64_t> mirrored;
  /// These axes are taken in every order.
  std::vector<std::int64_t> transposed;
};

/// The 8 symmetries of a square, on the last two axes.
Symmetries square_symmetries();

/// One combination: first the mirrors, and then the axes `from` move to the places `to`.
struct View {
  std::vector<std::int64_t> mirrored;
  std::vector<std::int64_t> from;
  std::vector<std::int64_t> to;

  at::Tensor apply(const at::Tensor& values) const;
  at::Tensor undo(const at::Tensor& values) const;
};

/// Every combination. The first changes nothing, and bit n of a view's position tells whether
/// `symmetries.mirrored[n]` is mirrored.
std::vector<View> views_of(const Symmetries& symmetries);

/// The mean over these views of the input, each undone on its output.
DenseModel with_views(const DenseModel& model, const std::vector<View>& views);
/// Over all of them.
DenseModel with_symmetries(const DenseModel& model, const Symmetries& symmetries);

}  // namespace fovea::infer
