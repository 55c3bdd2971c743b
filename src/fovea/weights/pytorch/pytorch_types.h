#pragma once

#include <c10/core/ScalarType.h>

#include <array>
#include <string_view>

namespace fovea {

/// How PyTorch's files name an element type.
struct PytorchType {
  at::ScalarType type;
  /// Empty for the newer types, which are kept in untyped storage.
  std::string_view storage;
  std::string_view dtype;
};

inline constexpr std::array<PytorchType, 17> kPytorchTypes = {{
    {at::kFloat, "FloatStorage", "float32"},
    {at::kDouble, "DoubleStorage", "float64"},
    {at::kHalf, "HalfStorage", "float16"},
    {at::kBFloat16, "BFloat16Storage", "bfloat16"},
    {at::kLong, "LongStorage", "int64"},
    {at::kInt, "IntStorage", "int32"},
    {at::kShort, "ShortStorage", "int16"},
    {at::kChar, "CharStorage", "int8"},
    {at::kByte, "ByteStorage", "uint8"},
    {at::kBool, "BoolStorage", "bool"},
    {at::kComplexFloat, "ComplexFloatStorage", "complex64"},
    {at::kComplexDouble, "ComplexDoubleStorage", "complex128"},
    {at::kUInt16, "", "uint16"},
    {at::kUInt32, "", "uint32"},
    {at::kUInt64, "", "uint64"},
    {at::kFloat8_e4m3fn, "", "float8_e4m3fn"},
    {at::kFloat8_e5m2, "", "float8_e5m2"},
}};

}  // namespace fovea
