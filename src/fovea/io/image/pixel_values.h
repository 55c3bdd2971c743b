// What loops over pixels share.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "fovea/base/error.h"

namespace fovea {

/// BT.601.
inline constexpr float kRedInGrey = 0.299F;
inline constexpr float kBlueInGrey = 0.114F;

/// Calls `action` with a pointer to the values of `pixels`, as their own type. They are contiguous.
template <typename Action>
auto with_pixel_values(const at::Tensor& pixels, const Action& action) {
  const at::Tensor dense = pixels.contiguous();
  switch (dense.scalar_type()) {
    case at::kByte:
      return action(static_cast<const std::uint8_t*>(dense.const_data_ptr()));
    case at::kUInt16:
      return action(static_cast<const std::uint16_t*>(dense.const_data_ptr()));
    case at::kFloat:
      return action(static_cast<const float*>(dense.const_data_ptr()));
    default:
      throw Error("pixels are {}; expected uint8, uint16 or float32",
                  c10::toString(dense.scalar_type()));
  }
}

/// The same for labels.
template <typename Action>
auto with_label_values(const at::Tensor& labels, const Action& action) {
  const at::Tensor dense = labels.contiguous();
  return dense.scalar_type() == at::kByte ? action(dense.const_data_ptr<std::uint8_t>())
                                          : action(dense.const_data_ptr<std::int32_t>());
}

/// The nearest value of the type.
template <typename Value>
Value to_pixel_value(float value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return value;
  } else {
    constexpr auto highest = static_cast<float>(std::numeric_limits<Value>::max());
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and lround is not vectorised.
    return static_cast<Value>(static_cast<int>(std::min(std::max(value, 0.0F), highest) + 0.5F));
  }
}

/// Calls `action` with the channel count as a constant for grey and RGB, whose loops then unroll.
template <typename Action>
void with_channel_count(std::int64_t channels, const Action& action) {
  if (channels == 1) {
    action(std::integral_constant<std::int64_t, 1>());
  } else if (channels == 3) {
    action(std::integral_constant<std::int64_t, 3>());
  } else {
    action(channels);
  }
}

/// BT.601.
template <typename Value>
float grey_of(const Value* rgb) {
  const auto green = static_cast<float>(rgb[1]);
  // In this form a grey pixel keeps its value exactly.
  return green + kRedInGrey * (static_cast<float>(rgb[0]) - green) +
         kBlueInGrey * (static_cast<float>(rgb[2]) - green);
}

}  // namespace fovea
