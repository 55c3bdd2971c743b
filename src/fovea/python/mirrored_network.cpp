#include "fovea/python/mirrored_network.h"

#include "fovea/nn/batch_norm.h"

namespace fovea::python {
namespace {

std::pair<std::string, std::string> parent_and_own_name(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  return {dot == std::string::npos ? "" : path.substr(0, dot), path.substr(dot + 1)};
}

}  // namespace

MirroredNetwork::MirroredNetwork(const Json& layout, at::TensorList tensors) : parts_{{"", this}} {
  const auto parameters = layout.at("parameters").get<std::vector<std::string>>();
  const auto batch_norms = layout.at("batch_norms").get<std::set<std::string>>();
  std::map<std::string, at::Tensor> buffers;
  for (const Json& name : layout.at("buffers")) {
    const std::size_t place = parameters.size() + buffers.size();
    buffers[name] = tensors[place];
  }
  for (const std::string& path : layout.at("modules").get<std::vector<std::string>>()) {
    auto part = std::make_shared<Module>();
    if (batch_norms.contains(path)) {
      // It is never run. The trainer only resets it, and asks it to average.
      part = std::make_shared<nn::BatchNormImpl>(
          nn::BatchNormImpl::Borrowed{{},
                                      {},
                                      buffers.at(path + ".running_mean"),
                                      buffers.at(path + ".running_var"),
                                      buffers.at(path + ".num_batches_tracked")},
          0, 0);
    }
    const auto [parent, name] = parent_and_own_name(path);
    parts_[path] = parts_.at(parent)->register_module(name, part).get();
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const auto [parent, name] = parent_and_own_name(parameters[index]);
    parts_.at(parent)->register_parameter(name, tensors[index], tensors[index].requires_grad());
  }
  for (const auto& [path, tensor] : buffers) {
    const auto [parent, name] = parent_and_own_name(path);
    parts_.at(parent)->register_buffer(name, tensor);
  }
}

Json MirroredNetwork::modes() const {
  Json evaluating = Json::array();
  bool cumulative = false;
  for (const auto& [path, part] : parts_) {
    if (is_training() && !part->is_training()) {
      evaluating.push_back(path);
    }
    const auto* norm = part->as<nn::BatchNorm>();
    cumulative = cumulative || (norm != nullptr && norm->is_cumulative());
  }
  return {{"training", is_training()}, {"evaluating", evaluating}, {"cumulative", cumulative}};
}

}  // namespace fovea::python
