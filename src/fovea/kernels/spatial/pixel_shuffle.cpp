// Memory sets the pace here, so the compiler's baseline vectors are enough.
#include "fovea/kernels/spatial/pixel_shuffle.h"

#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// Calls move(coarse index, fine index) for every value.
template <typename Move>
void for_shuffled_values(const ShuffleShape& shape, const Move& shared_move) {
  run_tasks(shape.rows, [&](int64_t row, int) {
    const Move move = shared_move;  // A copy, whose pointers the compiler can keep in registers.
    const int64_t channels = shape.channels;
    const int64_t fine_row = 2 * shape.width * channels;
    for (int64_t column = 0; column < shape.width; ++column) {
      const int64_t coarse = 2 * row * fine_row + 4 * column * channels;
      const int64_t fine = 2 * row * fine_row + 2 * column * channels;
#pragma omp simd
      for (int64_t channel = 0; channel < channels; ++channel) {
        move(coarse + 4 * channel, fine + channel);
        move(coarse + 4 * channel + 1, fine + channels + channel);
        move(coarse + 4 * channel + 2, fine + fine_row + channel);
        move(coarse + 4 * channel + 3, fine + fine_row + channels + channel);
      }
    }
  });
}

}  // namespace

void shuffle_by_two(const ShuffleShape& shape, const float* coarse, float* fine) {
  for_shuffled_values(shape, [=](int64_t from, int64_t to) { fine[to] = coarse[from]; });
}

void unshuffle_by_two(const ShuffleShape& shape, const float* fine, float* coarse) {
  for_shuffled_values(shape, [=](int64_t to, int64_t from) { coarse[to] = fine[from]; });
}

}  // namespace fovea::kernels
