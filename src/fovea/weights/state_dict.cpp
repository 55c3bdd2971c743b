#include "fovea/weights/state_dict.h"

namespace fovea {

StateDict take_prefix(const StateDict& tensors, const std::string& prefix) {
  StateDict taken;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) {
      taken[name.substr(prefix.size())] = tensor;
    }
  }
  return taken;
}

void put_prefix(StateDict& into, const std::string& prefix, const StateDict& from) {
  for (const auto& [name, tensor] : from) {
    into[prefix + name] = tensor;
  }
}

}  // namespace fovea
