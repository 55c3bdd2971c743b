// ConvSteps for the vectors that the including file has defined, as vectors-inl.h does.

// clang-format off: each of these builds on those before it.
#include "fovea/kernels/conv/panels-inl.h"
#include "fovea/kernels/conv/products-inl.h"
#include "fovea/kernels/conv/patches-inl.h"
#include "fovea/kernels/conv/winograd_matrices-inl.h"
#include "fovea/kernels/conv/winograd_steps-inl.h"
// clang-format on

inline const ConvSteps* all_steps() {
  static constexpr ConvSteps kSteps = {
      .panel = kPanel,
      .block_rows = kBlockRows,
      .multiply = multiply,
      .multiply_transposed = multiply_transposed,
      .pack_patches = pack_patches,
      .unpack_pixels = unpack_pixels,
      .transpose_into_panel = transpose_into_panel,
      .winograd = {kWinogradSteps<Winograd2>, kWinogradSteps<Winograd4>, kWinogradSteps<Winograd5>,
                   kWinogradSteps<Winograd6>}};
  return &kSteps;
}
