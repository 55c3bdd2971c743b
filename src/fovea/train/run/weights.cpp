#include "fovea/train/run/weights.h"

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::size_t kNamesShown = 8;

LoadReport compare_weights(const StateDict& network, const StateDict& file) {
  LoadReport report;
  for (const auto& [name, tensor] : network) {
    const auto found = file.find(name);
    if (found == file.end()) {
      // Files from before PyTorch 0.4.1 lack this counter, and PyTorch too lets it pass.
      if (!name.ends_with("num_batches_tracked")) {
        report.absent.push_back(name);
      }
    } else if (found->second.sizes() != tensor.sizes()) {
      report.mismatched.push_back(fmt::format("{} (file {}, network {})", name,
                                              c10::str(found->second.sizes()),
                                              c10::str(tensor.sizes())));
    } else {
      report.loaded.push_back(name);
    }
  }
  for (const auto& [name, tensor] : file) {
    if (!network.contains(name)) {
      report.unused.push_back(name);
    }
  }
  return report;
}

std::string describe_differences(const LoadReport& report, std::size_t shown) {
  std::string text;
  const auto list = [&](const char* title, const std::vector<std::string>& names) {
    if (!names.empty()) {
      text += fmt::format("\n  {} ({}): {}", title, names.size(), join_first(names, shown));
    }
  };
  list("mismatched in shape", report.mismatched);
  list("unused in the file", report.unused);
  list("absent from the file", report.absent);
  return text;
}

void copy_matching(const StateDict& network, const StateDict& file, const LoadReport& report) {
  const at::NoGradGuard no_gradients;
  for (const std::string& name : report.loaded) {
    network.at(name).copy_(file.at(name));
  }
}

}  // namespace

StateDict state_of(const torch::nn::Module& network) {
  StateDict state;
  for (const auto& tensors : {network.named_parameters(), network.named_buffers()}) {
    for (const auto& item : tensors) {
      if (item.value().defined()) {
        state[item.key()] = item.value();
      }
    }
  }
  return state;
}

StateDict copy_to_cpu(const StateDict& tensors) {
  StateDict copy;
  for (const auto& [name, tensor] : tensors) {
    copy[name] = tensor.detach().to(at::kCPU, tensor.scalar_type(), false, true);
  }
  return copy;
}

void load_strict(torch::nn::Module& network, const StateDict& weights, const std::string& source) {
  const StateDict state = state_of(network);
  const LoadReport report = compare_weights(state, weights);
  const std::string differences = describe_differences(report, kNamesShown);
  if (!differences.empty()) {
    throw InputError("{}: the weights do not fit the network:{}", source, differences);
  }
  copy_matching(state, weights, report);
}

LoadReport load_partial(torch::nn::Module& network, const StateDict& weights,
                        const std::string& source) {
  const StateDict state = state_of(network);
  LoadReport report = compare_weights(state, weights);
  if (report.loaded.empty()) {
    throw InputError("{}: none of the weights fits the network:{}", source,
                     describe_differences(report, kNamesShown));
  }
  copy_matching(state, weights, report);
  log_info(fmt::format("{}: loaded {} of the network's {} tensors{}", source, report.loaded.size(),
                       state.size(), describe_differences(report, 4 * kNamesShown)));
  return report;
}

}  // namespace fovea
