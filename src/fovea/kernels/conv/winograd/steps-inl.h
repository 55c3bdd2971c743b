// ConvSteps for the vectors that the including file has defined, as vectors-inl.h does.

// clang-format off: each of these builds on those before it.
#include "fovea/kernels/conv/panels-inl.h"
#include "fovea/kernels/conv/products-inl.h"
#include "fovea/kernels/conv/patches-inl.h"
#include "fovea/kernels/conv/winograd/winograd_matrices-inl.h"
#include "fovea/kernels/conv/winograd/paired_matrices-inl.h"
#include "fovea/kernels/conv/winograd/strided_matrices-inl.h"
#include "fovea/kernels/conv/volume/slices-inl.h"
#include "fovea/kernels/conv/winograd/winograd_steps-inl.h"
// clang-format on

// In four parts, each compiled by a source file of its own, so that none of them takes long.

inline void fill_basic_steps(ConvSteps& steps) {
  steps.panel = kPanel;
  steps.multiply = multiply_floats<false>;
  steps.multiply_transposed = multiply_floats<true>;
  steps.round_rows = steps.round_columns = unrounded;
  steps.multiply_in_registers = multiply_in_registers;
  steps.pack_patches = pack_patches;
  steps.unpack_pixels = unpack_pixels;
  steps.transpose_into_panel = transpose_into_panel;
  steps.add_slices = add_slices;
  steps.along_depth[0] = depth_steps<Winograd2>();
  steps.along_depth[1] = depth_steps<Winograd4>();
  steps.winograd[0] = winograd_steps<Winograd2>();
  steps.winograd[1] = winograd_steps<Winograd4>();
}

inline void fill_large_tile_steps(ConvSteps& steps) {
  steps.along_depth[2] = depth_steps<Winograd5>();
  steps.winograd[2] = winograd_steps<Winograd5>();
  steps.winograd[3] = winograd_steps<Winograd6>();
}

inline void fill_largest_tile_steps(ConvSteps& steps) {
  steps.winograd[4] = winograd_steps<Winograd7>();
}

inline void fill_strided_steps(ConvSteps& steps) {
  steps.strided_forward = winograd_steps<StridedForward, true, false>();
  steps.strided_backward = winograd_steps<StridedBackward, false, true>();
}
