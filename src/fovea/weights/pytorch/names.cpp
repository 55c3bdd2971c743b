#include "fovea/weights/pytorch/names.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

namespace fovea {
namespace {

// A file that holds only one of these holds a part of a network, and no wrapped one.
constexpr std::array<std::string_view, 3> kPartsOfNetworks = {"features.", "base_network.",
                                                              "antibody_net."};

StateDict renamed(const StateDict& weights,
                  const std::function<std::string(std::string_view)>& rename) {
  StateDict result;
  for (const auto& [name, tensor] : weights) {
    if (!result.emplace(rename(name), tensor).second) {
      return weights;
    }
  }
  return result;
}

// With its dot; empty for the name of a tensor alone.
std::string_view first_module(std::string_view name) { return name.substr(0, name.find('.') + 1); }

// DataParallel wraps a whole network, and torch.compile any part of one.
std::string without_wrappers(std::string_view name) {
  std::string plain;
  for (std::string_view part; !(part = first_module(name)).empty();
       name.remove_prefix(part.size())) {
    if (part != "_orig_mod." && (part != "module." || !plain.empty())) {
      plain += part;
    }
  }
  return plain.append(name);
}

// The modules that hold the whole network, as Lightning's `self.model` does. A layer ("fc.") and a
// list of layers ("layer4.") keep their names, so that --init-partial finds their place.
std::size_t shared_prefix_length(const StateDict& weights) {
  if (weights.empty()) {
    return 0;
  }
  // The names are sorted, so what the first and the last share, all do.
  const std::string_view first = weights.begin()->first;
  const std::string_view last = weights.rbegin()->first;
  const auto is_named = [](std::string_view part) {
    return part.find_first_not_of("0123456789.") != std::string_view::npos;
  };
  std::size_t length = 0;
  std::string_view holder;
  for (std::string_view part;
       is_named(part = first_module(first.substr(length))) &&
       last.substr(length).starts_with(part) && std::ranges::count(kPartsOfNetworks, part) == 0;
       length += part.size()) {
    holder = part;
  }
  const bool holds_network =
      holder == "model." || holder == "module." ||
      std::ranges::any_of(weights, [&](const auto& entry) {
        return is_named(first_module(std::string_view(entry.first).substr(length)));
      });
  return holds_network ? length : length - holder.size();
}

// torchvision's DenseNet files are from a time when names could hold dots: "norm.1.weight".
std::string with_new_densenet_name(std::string_view old) {
  std::string name(old);
  for (const char* dotted : {".norm.1.", ".norm.2.", ".conv.1.", ".conv.2."}) {
    const std::size_t at = name.find(dotted, name.find("denselayer"));
    if (at != std::string::npos) {
      name.erase(name.find('.', at + 1), 1);
    }
  }
  return name;
}

}  // namespace

StateDict with_plain_names(const StateDict& weights) {
  const StateDict unwrapped = renamed(weights, without_wrappers);
  const std::size_t shared = shared_prefix_length(unwrapped);
  return renamed(unwrapped, [&](std::string_view name) {
    return with_new_densenet_name(name.substr(shared));
  });
}

}  // namespace fovea
