#include "fovea/weights/state_dict.h"

namespace fovea {

StateDict take_prefix(const StateDict& tensors, const std::string& prefix) {
  StateDict taken;
  for (auto entry = tensors.lower_bound(prefix);
       entry != tensors.end() && entry->first.starts_with(prefix); ++entry) {
    taken[entry->first.substr(prefix.size())] = entry->second;
  }
  return taken;
}

void put_prefix(StateDict& into, const std::string& prefix, const StateDict& from) {
  for (const auto& [name, tensor] : from) {
    into[prefix + name] = tensor;
  }
}

}  // namespace fovea
