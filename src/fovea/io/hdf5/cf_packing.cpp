#include "fovea/io/hdf5/cf_packing.h"

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

/// Bytes have none, as they have no value to spare.
std::optional<double> netcdf_default_fill(const std::string& type) {
  static const std::map<std::string, double> fills = {{"int16", -32767},
                                                      {"uint16", 65535},
                                                      {"int32", -2147483647},
                                                      {"uint32", 4294967295},
                                                      {"int64", -9223372036854775806.0},
                                                      {"uint64", 18446744073709551614.0},
                                                      {"float32", 9.969209968386869e36},
                                                      {"float64", 9.969209968386869e36}};
  const auto found = fills.find(type);
  return found != fills.end() ? std::optional(found->second) : std::nullopt;
}

/// The attributes of one data set. netCDF stores each scalar as a list of one.
class CfAttributes {
 public:
  CfAttributes(const ArrayFile& file, const std::string& name)
      : place_(fmt::format("{}: '{}'", file.path().string(), name)),
        all_(file.attributes(name, {"scale_factor", "add_offset", "_Unsigned", "_FillValue",
                                    "missing_value", "valid_range", "valid_min", "valid_max"})) {}

  bool has(const char* key) const { return all_.contains(key); }
  Json list(const char* key) const {
    return !has(key) ? Json::array() : all_[key].is_array() ? all_[key] : Json::array({all_[key]});
  }
  bool is_real(const char* key) const {
    const Json values = list(key);
    return !values.empty() && values[0].is_number_float();
  }

  /// NaN for what is no number.
  std::vector<double> numbers(const char* key) const {
    std::vector<double> values;
    for (const Json& value : list(key)) {
      values.push_back(value.is_number() ? value.get<double>()
                       : value.is_string()
                           ? parse_real(trim(value.get<std::string>())).value_or(NAN)
                           : NAN);
    }
    return values;
  }

  /// As many as `absent` has.
  std::vector<double> exactly(const char* key, std::vector<double> absent) const {
    if (!has(key)) {
      return absent;
    }
    std::vector<double> values = numbers(key);
    if (values.size() != absent.size() ||
        std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
      refuse(key, absent.size() == 1 ? "one number" : "two numbers");
    }
    return values;
  }

  [[noreturn]] void refuse(const char* key, const char* expected) const {
    throw InputError("{} has the {} {}; expected {}", place_, key, json_text(all_[key]), expected);
  }

 private:
  std::string place_;
  Json all_;
};

}  // namespace

CfPacking read_cf_packing(const ArrayFile& file, const Hdf5Dataset& dataset, bool is_netcdf) {
  const CfAttributes attributes(file, dataset.name);
  CfPacking packing{.scale = attributes.exactly("scale_factor", {1})[0],
                    .offset = attributes.exactly("add_offset", {0})[0]};
  if (packing.scale == 0) {
    attributes.refuse("scale_factor", "a number other than 0");
  }
  const Json is_unsigned = attributes.list("_Unsigned");
  if (dataset.type.starts_with("int") && !is_unsigned.empty() && is_unsigned[0].is_string() &&
      lowercase(is_unsigned[0].get<std::string>()) == "true") {
    packing.wrap = std::exp2(std::stod(closing_digits(dataset.type)));
  }
  // An attribute may be wider than the values, as -999.9 in float64 is beside float32.
  const auto as_stored = [&](double value) -> double {
    if (dataset.type == "float32" || dataset.type == "float16") {
      const auto narrow = static_cast<float>(value);
      return dataset.type == "float32" ? narrow : static_cast<float>(c10::Half(narrow));
    }
    return value < 0 ? value + packing.wrap : value;
  };

  packing.fills = attributes.numbers("_FillValue");
  if (is_netcdf && packing.fills.empty() && packing.wrap == 0) {
    if (const std::optional<double> fill = netcdf_default_fill(dataset.type)) {
      packing.fills.push_back(*fill);
    }
  }
  std::ranges::copy(attributes.numbers("missing_value"), std::back_inserter(packing.fills));
  std::ranges::transform(packing.fills, packing.fills.begin(), as_stored);

  std::vector<double> range =
      attributes.exactly("valid_range", {attributes.exactly("valid_min", {-HUGE_VAL})[0],
                                         attributes.exactly("valid_max", {HUGE_VAL})[0]});
  packing.range_is_unpacked = !dataset.type.starts_with("float") &&
                              (packing.scale != 1 || packing.offset != 0) &&
                              (attributes.is_real("valid_range") ||
                               attributes.is_real("valid_min") || attributes.is_real("valid_max"));
  if (!packing.range_is_unpacked) {
    std::ranges::transform(range, range.begin(), as_stored);
  }
  packing.valid_min = range[0];
  packing.valid_max = range[1];
  packing.has_no_data =
      !packing.fills.empty() || std::isfinite(range[0]) || std::isfinite(range[1]);
  return packing;
}

at::Tensor unpacked(const at::Tensor& stored, const CfPacking& packing) {
  const bool is_packed = packing.scale != 1 || packing.offset != 0;
  if (!is_packed && !packing.has_no_data && packing.wrap == 0) {
    return stored.to(at::kFloat);
  }
  at::Tensor numbers = stored.to(at::kDouble);
  if (packing.wrap > 0) {
    numbers = at::where(numbers < 0, numbers + packing.wrap, numbers);
  }
  const at::Tensor values = is_packed ? (numbers * packing.scale).add_(packing.offset) : numbers;
  const at::Tensor& ranged = packing.range_is_unpacked ? values : numbers;
  // Packing has rounded the values at the ends of such a range.
  const double slack = packing.range_is_unpacked ? std::abs(packing.scale) / 2 : 0;
  at::Tensor missing = (ranged < packing.valid_min - slack) | (ranged > packing.valid_max + slack);
  for (const double fill : packing.fills) {
    missing |= numbers == fill;
  }
  return values.to(at::kFloat).masked_fill_(missing, NAN);
}

}  // namespace fovea
