// The types, shapes and values of data sets and attributes alike. Call these with the lock held.
#pragma once

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "fovea/base/json/json.h"
#include "fovea/io/hdf5/hdf5_library.h"

namespace fovea {

inline std::string hdf5_type_name(const HighFive::DataType& type) {
  const std::size_t bits = 8 * type.getSize();
  switch (H5Tget_class(type.getId())) {
    case H5T_INTEGER:
      return fmt::format("{}int{}", H5Tget_sign(type.getId()) == H5T_SGN_NONE ? "u" : "", bits);
    case H5T_FLOAT:
      return fmt::format("float{}", bits);
    case H5T_ENUM:
      return "enum";
    case H5T_STRING:
      return "string";
    case H5T_COMPOUND:
      return "compound";
    default:
      return "other";
  }
}

inline bool is_hdf5_number(const HighFive::DataType& type) {
  const H5T_class_t kind = H5Tget_class(type.getId());
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

inline std::vector<std::int64_t> hdf5_shape(const HighFive::DataSpace& space) {
  if (H5Sget_simple_extent_type(space.getId()) == H5S_NULL) {
    return {0};
  }
  const std::vector<std::size_t> sides = space.getDimensions();
  return {sides.begin(), sides.end()};
}

/// Reads in a type that loses nothing, and leaves the rounding to ATen.
template <typename Source>
at::Tensor read_hdf5_numbers(const Source& source, const std::vector<std::int64_t>& shape) {
  const HighFive::DataType stored = source.getDataType();
  const bool is_float = H5Tget_class(stored.getId()) == H5T_FLOAT;
  const auto fill = [&]<typename Value>(Value, at::ScalarType type) {
    at::Tensor values = at::empty(shape, type);
    if (values.numel() > 0) {
      source.read_raw(static_cast<Value*>(values.data_ptr()), HighFive::create_datatype<Value>());
    }
    return values;
  };
  if (is_float) {
    return stored.getSize() <= 4 ? fill(float{}, at::kFloat) : fill(double{}, at::kDouble);
  }
  if (hdf5_type_name(stored) != "uint64") {
    return fill(std::int64_t{}, at::kLong);
  }
  const at::Tensor values = fill(std::uint64_t{}, at::kUInt64);
  return values.view(at::kLong).lt(0).any().template item<bool>() ? values.to(at::kDouble)
                                                                  : values.view(at::kLong);
}

template <typename Source>
std::vector<std::string> read_hdf5_strings(const Source& source) {
  std::vector<std::string> texts;
  const std::size_t count = source.getSpace().getElementCount();
  const HighFive::DataType type = source.getDataType();
  if (count > 0 && type.isVariableStr()) {
    source.reshapeMemSpace({count}).read(texts);
  } else if (count > 0) {
    // MATLAB and netCDF fill a string that is declared to end in a null to its last byte.
    const std::size_t width = type.getSize();
    std::string bytes(count * width, '\0');
    source.read_raw(bytes.data(), type);
    for (std::size_t index = 0; index < count; ++index) {
      texts.push_back(bytes.substr(index * width, width));
    }
  }
  for (std::string& text : texts) {
    text.resize(std::min(text.size(), text.find('\0')));
  }
  return texts;
}

inline Json hdf5_attribute_value(const HighFive::Attribute& attribute) {
  const std::vector<std::int64_t> shape = hdf5_shape(attribute.getSpace());
  Json values = Json::array();
  if (hdf5_type_name(attribute.getDataType()) == "string") {
    values = read_hdf5_strings(attribute);
  } else if (is_hdf5_number(attribute.getDataType())) {
    const at::Tensor numbers = read_hdf5_numbers(attribute, shape).flatten();
    for (std::int64_t index = 0; index < numbers.numel(); ++index) {
      values.push_back(numbers.is_floating_point() ? json_number(numbers[index].item<double>())
                                                   : Json(numbers[index].item<std::int64_t>()));
    }
  } else {
    return nullptr;
  }
  return shape.empty() ? values.at(0) : values;
}

template <typename Owner>
Json hdf5_attributes(const Owner& owner, const std::vector<std::string>& only) {
  Json all = Json::object();
  for (const std::string& name : only.empty() ? owner.listAttributeNames() : only) {
    if (owner.hasAttribute(name)) {
      all[name] = hdf5_attribute_value(owner.getAttribute(name));
    }
  }
  return all;
}

}  // namespace fovea
