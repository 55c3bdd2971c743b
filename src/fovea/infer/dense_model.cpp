#include "fovea/infer/dense_model.h"

#include <ATen/ATen.h>

#include <utility>

namespace fovea::infer {

DenseModel mean_of(std::vector<DenseModel> models) {
  if (models.size() == 1) {
    return std::move(models.front());
  }
  return [members = std::move(models)](const at::Tensor& input) {
    at::Tensor sum = members.at(0)(input).clone();
    for (std::size_t member = 1; member < members.size(); ++member) {
      sum += members[member](input);
    }
    return sum.div_(static_cast<double>(members.size()));
  };
}

}  // namespace fovea::infer
