#include "fovea/weights/pytorch/pytorch_file.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cstring>

#include "fovea/base/error.h"
#include "fovea/weights/pytorch/pytorch_types.h"

namespace fovea {
namespace {

// The number that is pickled first in the old format.
constexpr std::string_view kLegacyMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
constexpr std::size_t kMaxPytorchAxes = 16;
// What a tensor costs beside its elements. A few bytes of pickle can name one a million times.
constexpr double kTensorUpkeepBytes = 1024;

std::string after_last_dot(const std::string& name) { return name.substr(name.rfind('.') + 1); }

std::optional<at::ScalarType> pytorch_type(std::string_view PytorchType::* field,
                                           const std::string& name) {
  const auto found = std::ranges::find(kPytorchTypes, after_last_dot(name), field);
  return name.empty() || found == kPytorchTypes.end() || ((*found).*field).empty()
             ? std::nullopt
             : std::optional(found->type);
}

bool is_count(const PickleValue& value) {
  return value.kind == PickleKind::integer && value.integer >= 0;
}

std::optional<std::vector<std::int64_t>> axis_numbers(const Pickle& pickle, PickleId id) {
  const PickleValue& tuple = pickle[id];
  if (tuple.kind != PickleKind::sequence || tuple.items.size() > kMaxPytorchAxes ||
      !std::ranges::all_of(tuple.items, [&](PickleId item) { return is_count(pickle[item]); })) {
    return std::nullopt;
  }
  std::vector<std::int64_t> numbers(tuple.items.size());
  std::ranges::transform(tuple.items, numbers.begin(),
                         [&](PickleId item) { return pickle[item].integer; });
  return numbers;
}

// A view that was saved with its sign or its conjugation still to be applied.
at::Tensor with_pending_flags(at::Tensor tensor, const Pickle& pickle, const PickleValue& flags) {
  for (std::size_t key = 0;
       flags.kind == PickleKind::mapping && key < std::min<std::size_t>(flags.items.size(), 4);
       key += 2) {
    if (pickle[flags.items[key + 1]].integer != 0 && tensor.is_signed()) {
      const std::string_view flag = pickle[flags.items[key]].text;
      tensor = flag == "neg" ? tensor._neg_view() : flag == "conj" ? tensor.conj() : tensor;
    }
  }
  return tensor.resolve_conj().resolve_neg();
}

}  // namespace

bool has_pytorch_content(const Path& path) {
  const std::string start = read_file_start(path, 32);
  return start.starts_with(kZipSignature) ||
         (start.starts_with('\x80') && start.find(kLegacyMagic) != std::string::npos);
}

PytorchFile::PytorchFile(const Path& path) : name_(path.string()) {
  // Tied weights and expanded views make tensors larger than their file, but not by this much.
  allowed_bytes_ = 32 * static_cast<double>(std::filesystem::file_size(path)) + (256 << 20);
  if (read_file_start(path, kZipSignature.size()) == kZipSignature) {
    open_zip(path);
  } else {
    open_legacy(path);
  }
}

void PytorchFile::open_zip(const Path& path) {
  zip_ = std::make_unique<ZipReader>(path);
  const std::vector<std::string> names = zip_->names();
  const auto header = std::ranges::find_if(names, [](const std::string& name) {
    return name == "data.pkl" || name.ends_with("/data.pkl");
  });
  if (header == names.end()) {
    throw InputError("{}: it is a zip file, but not one that torch.save wrote", name_);
  }
  zip_folder_ = header->substr(0, header->rfind("data.pkl"));
  if (zip_->size(zip_folder_ + "byteorder") && zip_->read(zip_folder_ + "byteorder", 16) == "big") {
    throw InputError("{}: it was saved on a big-endian machine; save it as safetensors", name_);
  }
  header_ = zip_->read(*header, kMaxPytorchHeaderBytes);
  std::string_view bytes = header_;
  pickle_ = take_pickle(bytes, name_);
}

// Three pickles about the format, the content, the storages' keys, and then each storage.
void PytorchFile::open_legacy(const Path& path) {
  mapped_ = std::make_unique<MappedFile>(path);
  std::string_view bytes = mapped_->bytes();
  for (int part = 0; part < 4; ++part) {
    pickle_ = take_pickle(bytes, name_);
  }
  std::map<std::string_view, std::size_t> element_bytes;
  for (PickleId id = 0; id < pickle_.values.size(); ++id) {
    if (pickle_[id].kind == PickleKind::persistent) {
      // A whole pickled network also refers to the source code of its classes.
      const std::vector<PickleId>& parts = pickle_[pickle_[id].items[0]].items;
      if (parts.empty() || pickle_[parts[0]].text != "module") {
        const StorageLink link = storage_link(id);
        element_bytes[link.key] = at::elementSize(link.type);
      }
    }
  }
  const Pickle keys = take_pickle(bytes, name_);
  for (const PickleId key : keys[keys.root].items) {
    const auto size = element_bytes.find(keys[key].text);
    std::uint64_t count = 0;
    if (size == element_bytes.end() || bytes.size() < sizeof count) {
      fail("a storage is missing");
    }
    std::memcpy(&count, bytes.data(), sizeof count);
    bytes.remove_prefix(sizeof count);
    if (count > bytes.size() / size->second) {
      fail("a storage reaches past its end");
    }
    legacy_storages_[size->first] = bytes.substr(0, count * size->second);
    bytes.remove_prefix(count * size->second);
  }
}

// ("storage", class, key, device, elements), and in the old format a view or None.
PytorchFile::StorageLink PytorchFile::storage_link(PickleId id) const {
  if (pickle_[id].kind != PickleKind::persistent ||
      pickle_[pickle_[id].items[0]].items.size() < 5) {
    fail("a tensor has no storage");
  }
  const std::vector<PickleId>& parts = pickle_[pickle_[id].items[0]].items;
  const std::string storage_class = pickle_.global_name(parts[1]);
  const auto type = pytorch_type(&PytorchType::storage, storage_class);
  if (!type && after_last_dot(storage_class) != "UntypedStorage") {
    throw InputError("{}: it holds tensors of the type '{}', which cannot be read", name_,
                     storage_class);
  }
  StorageLink link{.key = pickle_[parts[2]].text.substr(0, 100), .type = type.value_or(at::kByte)};
  if (parts.size() > 5 && pickle_[parts[5]].items.size() == 3) {
    link.offset = pickle_[pickle_[parts[5]].items[1]].integer;
  }
  return link;
}

const at::Tensor& PytorchFile::storage(std::string_view key) {
  at::Tensor& bytes = storages_[key];
  if (bytes.defined()) {
    return bytes;
  }
  const std::string entry = fmt::format("{}data/{}", zip_folder_, key);
  const auto legacy = legacy_storages_.find(key);
  const std::optional<std::uint64_t> zipped = zip_ ? zip_->size(entry) : std::nullopt;
  if (!zipped && legacy == legacy_storages_.end()) {
    fail("a storage is missing");
  }
  const std::uint64_t size = zipped ? *zipped : legacy->second.size();
  spend(static_cast<double>(size), entry);
  bytes = at::empty({static_cast<std::int64_t>(size)}, at::kByte);
  const std::span target(static_cast<char*>(bytes.data_ptr()), size);
  if (zipped) {
    zip_->read_into(entry, target);
  } else {
    std::ranges::copy(legacy->second, target.begin());
  }
  return bytes;
}

std::optional<at::Tensor> PytorchFile::tensor(PickleId id, const std::string& label) {
  const PickleValue& value = pickle_[id];
  try {
    return value.kind == PickleKind::call ? rebuild(value.items[0], value.items[1], label, 0)
                                          : std::nullopt;
  } catch (const c10::Error& failure) {
    throw InputError("{}: the tensor '{}' cannot be made ({})", name_, label,
                     failure.what_without_backtrace());
  }
}

std::optional<at::Tensor> PytorchFile::rebuild(PickleId function, PickleId arguments,
                                               const std::string& label, int depth) {
  constexpr int deepest_wrapping = 4;
  const std::string name = pickle_.global_name(function);
  const std::vector<PickleId>& given = pickle_[arguments].items;
  if (given.empty() || depth > deepest_wrapping) {
    return std::nullopt;
  }
  if (name.starts_with("torch._utils._rebuild_tensor")) {
    return strided_tensor(given, name.ends_with("_v3"), label);
  }
  if (name.starts_with("torch._tensor._rebuild_from_type") && given.size() > 2) {
    return rebuild(given[0], given[2], label, depth + 1);
  }
  const PickleValue& wrapped = pickle_[given[0]];
  if (wrapped.kind == PickleKind::call &&
      (name.starts_with("torch._utils._rebuild_parameter") ||
       name == "torch._utils._rebuild_device_tensor_from_cpu_tensor" ||
       name == "torch.nn.parameter.Parameter")) {
    return rebuild(wrapped.items[0], wrapped.items[1], label, depth + 1);
  }
  return std::nullopt;
}

// (storage, offset, sizes, strides, requires_grad, hooks), then perhaps the type, and flags.
at::Tensor PytorchFile::strided_tensor(const std::vector<PickleId>& arguments, bool names_its_type,
                                       const std::string& label) {
  if (arguments.size() < (names_its_type ? 7U : 4U)) {
    fail(fmt::format("the tensor '{}' is incomplete", label));
  }
  const StorageLink link = storage_link(arguments[0]);
  const std::optional<at::ScalarType> type =
      names_its_type ? pytorch_type(&PytorchType::dtype, pickle_.global_name(arguments[6]))
                     : link.type;
  const auto sizes = axis_numbers(pickle_, arguments[2]);
  const auto strides = axis_numbers(pickle_, arguments[3]);
  if (!type || !sizes || !strides || sizes->size() != strides->size() ||
      !is_count(pickle_[arguments[1]]) || link.offset < 0) {
    fail(fmt::format("the tensor '{}' has an unknown type or an impossible shape", label));
  }
  // In floating point, which cannot overflow, and is exact at every size that passes.
  const auto element = static_cast<std::int64_t>(at::elementSize(*type));
  const double first =
      static_cast<double>(link.offset) + static_cast<double>(pickle_[arguments[1]].integer);
  double last = first;
  double elements = 1;
  for (std::size_t axis = 0; axis < sizes->size(); ++axis) {
    const auto size = static_cast<double>(std::max<std::int64_t>((*sizes)[axis], 1));
    last += (size - 1) * static_cast<double>((*strides)[axis]);
    elements *= size;
  }
  spend(kTensorUpkeepBytes + elements * static_cast<double>(element), label);
  if (std::ranges::find(*sizes, 0) != sizes->end()) {
    return at::empty(*sizes, *type);
  }
  const at::Tensor& bytes = storage(link.key);
  const std::int64_t stored = bytes.numel() / element;
  if (last >= static_cast<double>(stored)) {
    fail(fmt::format("the tensor '{}' needs {} elements, but its storage has {}", label, last + 1,
                     stored));
  }
  const bool is_bool = *type == at::kBool;  // Not every byte is a valid bool.
  const at::Tensor typed = bytes.narrow(0, 0, stored * element).view(is_bool ? at::kByte : *type);
  at::Tensor view = typed.as_strided(*sizes, *strides, static_cast<std::int64_t>(first));
  view = is_bool ? view.ne(0) : view;
  return with_pending_flags(view, pickle_, pickle_[arguments.back()]).contiguous();
}

void PytorchFile::spend(double bytes, const std::string& label) {
  spent_bytes_ += bytes;
  if (spent_bytes_ > allowed_bytes_) {
    throw InputError(
        "{}: with '{}' its tensors would take {:.0f} bytes; the limit for a file of this size is "
        "{:.0f}",
        name_, label, spent_bytes_, allowed_bytes_);
  }
}

void PytorchFile::fail(const std::string& cause) const {
  throw InputError("{}: the file is damaged or cut short ({})", name_, cause);
}

}  // namespace fovea
