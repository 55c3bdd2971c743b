#include "fovea/weights/pytorch/weights.h"

#include <algorithm>
#include <array>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/json/json_object.h"
#include "fovea/weights/pytorch/names.h"
#include "fovea/weights/pytorch/pytorch_file.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

constexpr std::size_t kMaxWeightNesting = 64;
constexpr std::size_t kMaxWeightNameBytes = std::size_t{64} << 20;
// Longer lists of numbers are logs, such as the loss at every step.
constexpr std::size_t kMaxListedValues = 10'000;

// In order of preference.
constexpr std::array<std::string_view, 17> kUsualWeightKeys = {
    "model",  "state_dict",     "model_state_dict", "model_state",   "net",       "network",
    "module", "weights",        "params",           "params_ema",    "model_ema", "state_dict_ema",
    "ema",    "net_state_dict", "network_weights",  "model_weights", "generator"};

std::string dotted(const std::string& path, std::string_view key) {
  return path.empty() ? std::string(key) : fmt::format("{}.{}", path, key);
}

struct FoundTensor {
  /// The dotted path of the dictionary or list that holds it.
  std::string holder;
  std::string key;
  at::Tensor tensor;
};

// Lists the tensors and plain values of a file, and passes over every other object.
class CheckpointWalker {
 public:
  explicit CheckpointWalker(const Path& path) : name_(path.string()), file_(path) {
    visit(file_.pickle().root, "", "");
  }

  std::vector<FoundTensor> tensors;
  Json values = Json::object();

 private:
  void visit(PickleId id, const std::string& holder, const std::string& key) {
    const std::string path = dotted(holder, key);
    spend(path.size() + 1);
    if (auto tensor = file_.tensor(id, path)) {
      tensors.push_back({holder, key.empty() ? "tensor" : key, std::move(*tensor)});
    } else if (const PickleValue& value = file_.pickle()[id]; value.items.empty()) {
      keep_value(value, path);
    } else if (std::ranges::find(ancestors_, id) == ancestors_.end()) {
      if (ancestors_.size() == kMaxWeightNesting) {
        throw InputError("{}: it nests deeper than {} levels, which is the limit", name_,
                         kMaxWeightNesting);
      }
      ancestors_.push_back(id);
      visit_items(value, path);
      ancestors_.pop_back();
    }
  }

  void visit_items(const PickleValue& value, const std::string& path) {
    const Pickle& pickle = file_.pickle();
    const std::vector<PickleId>& items = value.items;
    if (value.kind == PickleKind::mapping) {
      for (std::size_t item = 0; item < items.size(); item += 2) {
        visit_entry(items[item], items[item + 1], path);
      }
    } else if (value.kind == PickleKind::sequence) {
      spend(items.size() / 16);
      for (std::size_t item = 0; item < items.size(); ++item) {
        if (items.size() <= kMaxListedValues || !pickle[items[item]].items.empty()) {
          visit(items[item], path, std::to_string(item));
        }
      }
    } else if (value.kind == PickleKind::call && !pickle[items[1]].items.empty() &&
               pickle.global_name(items[0]) == "collections.OrderedDict") {
      // Python 2 passes the entries as a list of pairs.
      for (const PickleId pair : pickle[pickle[items[1]].items[0]].items) {
        spend(1);
        if (pickle[pair].items.size() == 2) {
          visit_entry(pickle[pair].items[0], pickle[pair].items[1], path);
        }
      }
    }
  }

  void visit_entry(PickleId key_id, PickleId id, const std::string& path) {
    const PickleValue& key = file_.pickle()[key_id];
    spend(1);
    if (key.kind == PickleKind::text) {
      visit(id, path, std::string(key.text));
    } else if (key.kind == PickleKind::integer) {
      visit(id, path, std::to_string(key.integer));
    }
  }

  void keep_value(const PickleValue& value, const std::string& path) {
    Json json;
    switch (value.kind) {
      case PickleKind::boolean:
        json = value.integer != 0;
        break;
      case PickleKind::integer:
        json = value.integer;
        break;
      case PickleKind::real:
        json = json_number(value.real);
        break;
      case PickleKind::text:
        spend(value.text.size());
        json = value.text;
        break;
      default:
        return;
    }
    if (value_paths_.insert(path).second) {
      append_member(values, path, std::move(json));
    }
  }

  // Lists that hold each other many times over can spell out billions of names.
  void spend(std::size_t bytes) {
    name_bytes_ += bytes + 16;
    if (name_bytes_ > kMaxWeightNameBytes) {
      throw InputError("{}: its names and texts take more than {} MiB, which is the limit", name_,
                       kMaxWeightNameBytes >> 20U);
    }
  }

  std::string name_;
  PytorchFile file_;
  std::vector<PickleId> ancestors_;
  std::set<std::string> value_paths_;
  std::size_t name_bytes_ = 0;
};

// The path of the dictionary that is the state dict; empty if that is not clear.
std::optional<std::string> find_state_dict(const std::vector<FoundTensor>& tensors) {
  std::set<std::string> holders;
  for (const FoundTensor& found : tensors) {
    // A lone number, such as the best score, makes no state dict.
    if (found.tensor.dim() > 0 && !found.holder.starts_with("optim")) {
      holders.insert(found.holder);
    }
  }
  for (const std::string_view outer : kUsualWeightKeys) {
    if (holders.contains(std::string(outer))) {
      return std::string(outer);
    }
    for (const std::string_view inner : kUsualWeightKeys) {
      if (std::string path = dotted(std::string(outer), inner); holders.contains(path)) {
        return path;
      }
    }
  }
  if (holders.size() == 1 || holders.contains("")) {
    return *holders.begin();
  }
  return std::nullopt;
}

WeightFile read_pytorch_weights(const Path& path) {
  CheckpointWalker walker(path);
  if (walker.tensors.empty()) {
    throw InputError(
        "{}: it holds no dictionary of tensors; if it is a whole network or TorchScript, save "
        "`model.state_dict()` instead",
        path.string());
  }
  const std::optional<std::string> key = find_state_dict(walker.tensors);
  WeightFile file{.weights_key = key.value_or(""), .values = std::move(walker.values)};
  for (const FoundTensor& found : walker.tensors) {
    if (found.holder == key) {
      file.weights[found.key] = found.tensor;
    } else {
      (key ? file.other_tensors : file.weights)[dotted(found.holder, found.key)] = found.tensor;
    }
  }
  return file;
}

}  // namespace

WeightFile read_weights(const Path& path) {
  WeightFile file;
  if (has_pytorch_content(path)) {
    file = read_pytorch_weights(path);
  } else if (has_safetensors_content(path)) {
    file.weights = read_safetensors(path).tensors;
  } else if (read_file_start(path, 64).starts_with("version https://git-lfs")) {
    throw InputError("{}: it is a Git LFS pointer, not the weights; run `git lfs pull`",
                     path.string());
  } else {
    throw InputError("{}: expected safetensors or a file that torch.save wrote", path.string());
  }
  file.weights = with_plain_names(file.weights);
  return file;
}

StateDict read_all_tensors(const Path& path) {
  CheckpointWalker walker(path);
  StateDict all;
  for (FoundTensor& found : walker.tensors) {
    all.emplace(dotted(found.holder, found.key), std::move(found.tensor));
  }
  return all;
}

}  // namespace fovea
