#include "fovea/tasks/diffusion/data/value_transform.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea::diffusion {
namespace {

at::Tensor for_each_channel(const std::vector<double>& values, const at::Tensor& fields) {
  return at::tensor(values, at::kDouble).view({-1, 1, 1}).to(fields.device());
}

at::Tensor before_standardising(const std::string& transform, const at::Tensor& fields) {
  return transform == "log1p" ? fields.to(at::kDouble).log1p() : fields.to(at::kDouble);
}

}  // namespace

at::Tensor ValueTransform::apply(const at::Tensor& fields) const {
  if (name == "none") {
    return fields.to(at::kFloat);
  }
  const at::Tensor centred = before_standardising(name, fields) - for_each_channel(mean, fields);
  return (centred / for_each_channel(deviation, fields)).to(at::kFloat);
}

at::Tensor ValueTransform::undo(const at::Tensor& values) const {
  if (name == "none") {
    return values.to(at::kFloat);
  }
  const at::Tensor fields = (values.to(at::kDouble) * for_each_channel(deviation, values)) +
                            for_each_channel(mean, values);
  return (name == "log1p" ? fields.expm1() : fields).to(at::kFloat);
}

at::Tensor field_moments(const std::string& transform, const at::Tensor& field) {
  const auto [variance, mean] =
      at::var_mean(before_standardising(transform, field).flatten(1), {1}, /*unbiased=*/false);
  return at::stack({mean, variance});
}

ValueTransform fit_transform(const std::string& transform, const std::vector<at::Tensor>& moments) {
  ValueTransform fitted{.name = transform};
  if (transform == "none") {
    return fitted;
  }
  const at::Tensor all = at::stack(moments);
  const auto [between_fields, mean] = at::var_mean(all.select(1, 0), {0}, /*unbiased=*/false);
  const at::Tensor deviation = (between_fields + all.select(1, 1).mean(0)).sqrt();
  for (std::int64_t channel = 0; channel < mean.numel(); ++channel) {
    const auto spread = deviation[channel].item<double>();
    fitted.mean.push_back(mean[channel].item<double>());
    fitted.deviation.push_back(spread > 0 ? spread : 1);
  }
  return fitted;
}

Json transform_to_json(const ValueTransform& transform) {
  return {{"name", transform.name}, {"mean", transform.mean}, {"deviation", transform.deviation}};
}

ValueTransform transform_from_json(const Json& json, std::int64_t channels) {
  ValueTransform transform;
  json.at("name").get_to(transform.name);
  json.at("mean").get_to(transform.mean);
  json.at("deviation").get_to(transform.deviation);
  const bool standardises = (transform.name == "standardize" || transform.name == "log1p") &&
                            std::ssize(transform.mean) == channels &&
                            std::ssize(transform.deviation) == channels &&
                            std::ranges::min(transform.deviation) > 0;
  if (!standardises && transform.name != "none") {
    throw InputError("the transform is {}; expected a mean and a deviation for {} channels",
                     json_text(json), channels);
  }
  return transform;
}

}  // namespace fovea::diffusion
