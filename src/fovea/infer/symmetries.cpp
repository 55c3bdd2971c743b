#include "fovea/infer/symmetries.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <utility>

namespace fovea::infer {

Symmetries square_symmetries() { return {.mirrored = {-1, -2}, .transposed = {-2, -1}}; }

at::Tensor View::apply(const at::Tensor& values) const {
  return (mirrored.empty() ? values : values.flip(mirrored)).movedim(from, to);
}

at::Tensor View::undo(const at::Tensor& values) const {
  const at::Tensor moved = values.movedim(to, from);
  return mirrored.empty() ? moved : moved.flip(mirrored);
}

std::vector<View> views_of(const Symmetries& symmetries) {
  std::vector<std::int64_t> places = symmetries.transposed;
  std::ranges::sort(places);
  std::vector<std::int64_t> order = places;
  std::vector<View> views;
  do {
    for (std::size_t bits = 0; bits < std::size_t{1} << symmetries.mirrored.size(); ++bits) {
      View view{.from = order, .to = places};
      for (std::size_t bit = 0; bit < symmetries.mirrored.size(); ++bit) {
        if ((bits >> bit & 1U) != 0) {
          view.mirrored.push_back(symmetries.mirrored[bit]);
        }
      }
      views.push_back(std::move(view));
    }
  } while (std::ranges::next_permutation(order).found);
  return views;
}

DenseModel with_views(const DenseModel& model, const std::vector<View>& views) {
  std::vector<DenseModel> viewers;
  for (const View& view : views) {
    viewers.emplace_back(
        [model, view](const at::Tensor& input) { return view.undo(model(view.apply(input))); });
  }
  return mean_of(std::move(viewers));
}

DenseModel with_symmetries(const DenseModel& model, const Symmetries& symmetries) {
  return with_views(model, views_of(symmetries));
}

}  // namespace fovea::infer
