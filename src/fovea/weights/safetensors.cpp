#include "fovea/weights/safetensors.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

// Sorted keys: unlike our ordered Json, lookups stay fast in a header of many tensors.
using SafetensorsHeader = nlohmann::json;

constexpr std::size_t kLengthBytes = 8;
constexpr std::uint64_t kLongestSafetensorsHeader = 100'000'000;
constexpr int kDeepestSafetensorsHeader = 5;
constexpr std::size_t kMostSafetensorsAxes = 16;
constexpr const char* kMetadataKey = "__metadata__";

constexpr std::array<std::pair<std::string_view, at::ScalarType>, 13> kSafetensorsTypes = {{
    {"F64", at::kDouble},
    {"F32", at::kFloat},
    {"F16", at::kHalf},
    {"BF16", at::kBFloat16},
    {"I64", at::kLong},
    {"I32", at::kInt},
    {"I16", at::kShort},
    {"I8", at::kChar},
    {"U64", at::kUInt64},
    {"U32", at::kUInt32},
    {"U16", at::kUInt16},
    {"U8", at::kByte},
    {"BOOL", at::kBool},
}};

struct SplitSafetensors {
  SafetensorsHeader header;
  std::string_view data;
};

struct StoredTensor {
  std::string name;
  at::ScalarType type = at::kFloat;
  std::vector<std::int64_t> shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

std::uint64_t declared_header_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  return length;
}

bool starts_like_safetensors(std::string_view bytes) {
  return bytes.size() > kLengthBytes && bytes[kLengthBytes] == '{';
}

SplitSafetensors split_safetensors(std::string_view bytes, const std::string& name) {
  if (!starts_like_safetensors(bytes)) {
    throw InputError("{}: not a safetensors file", name);
  }
  const std::uint64_t length = declared_header_length(bytes);
  if (length > kLongestSafetensorsHeader) {
    throw InputError("{}: a header of {} bytes is past the limit of {}", name, length,
                     kLongestSafetensorsHeader);
  }
  if (length > bytes.size() - kLengthBytes) {
    throw InputError("{}: the header needs {} bytes but the file has {}; it is cut short", name,
                     length, bytes.size());
  }
  const std::string_view text = bytes.substr(kLengthBytes, length);
  if (json_depth(text) > kDeepestSafetensorsHeader) {
    throw InputError("{}: the header nests deeper than {} levels", name, kDeepestSafetensorsHeader);
  }
  SafetensorsHeader header = SafetensorsHeader::parse(text, nullptr, false);
  if (!header.is_object()) {
    throw InputError("{}: the header is not valid JSON; the file is damaged", name);
  }
  return {.header = std::move(header), .data = bytes.substr(kLengthBytes + length)};
}

std::map<std::string, std::string> metadata_in(const SafetensorsHeader& header,
                                               const std::string& name) {
  std::map<std::string, std::string> metadata;
  const auto found = header.find(kMetadataKey);
  if (found == header.end()) {
    return metadata;
  }
  for (const auto& item : found->items()) {
    if (!item.value().is_string()) {
      throw InputError("{}: the metadata entry '{}' is not text", name, item.key());
    }
    metadata[item.key()] = item.value().get<std::string>();
  }
  return metadata;
}

StoredTensor describe_stored_tensor(const std::string& tensor, const SafetensorsHeader& entry,
                                    const std::string& name) {
  const auto counts = [&](const char* key) {
    const bool valid =
        entry.contains(key) && entry[key].is_array() && entry[key].size() <= kMostSafetensorsAxes &&
        std::ranges::all_of(entry[key], [](const SafetensorsHeader& count) {
          return count.is_number_unsigned() && count.get<std::uint64_t>() < (1ULL << 48U);
        });
    if (!valid) {
      throw InputError("{}: tensor '{}' has no valid '{}'", name, tensor, key);
    }
    return entry[key].get<std::vector<std::int64_t>>();
  };
  const std::vector<std::int64_t> offsets = counts("data_offsets");
  const std::string type = entry.contains("dtype") && entry["dtype"].is_string()
                               ? entry["dtype"].get<std::string>()
                               : "";
  const auto* known =
      std::ranges::find(kSafetensorsTypes, type, [](const auto& pair) { return pair.first; });
  if (known == kSafetensorsTypes.end()) {
    throw InputError("{}: tensor '{}' has the type '{}', which Fovea does not read", name, tensor,
                     type);
  }
  const std::vector<std::int64_t> shape = counts("shape");
  // In floating point, so that a made-up shape cannot overflow into a plausible size.
  auto bytes = static_cast<double>(at::elementSize(known->second));
  double extent = 1;
  for (const std::int64_t side : shape) {
    bytes *= static_cast<double>(side);
    extent *= static_cast<double>(std::max<std::int64_t>(side, 1));
  }
  if (offsets.size() != 2 || static_cast<double>(offsets[1] - offsets[0]) != bytes ||
      extent > 0x1p48) {
    throw InputError("{}: tensor '{}' needs {} bytes, which its offsets do not give", name, tensor,
                     bytes);
  }
  return {.name = tensor,
          .type = known->second,
          .shape = shape,
          .begin = static_cast<std::uint64_t>(offsets[0]),
          .end = static_cast<std::uint64_t>(offsets[1])};
}

std::string_view safetensors_type_name(const std::string& tensor, at::ScalarType type) {
  const auto* known =
      std::ranges::find(kSafetensorsTypes, type, [](const auto& pair) { return pair.second; });
  if (known == kSafetensorsTypes.end()) {
    throw Error("tensor '{}' has the type {}, which safetensors cannot hold", tensor,
                at::toString(type));
  }
  return known->first;
}

}  // namespace

Safetensors parse_safetensors(std::string_view bytes, const std::string& name) {
  const SplitSafetensors file = split_safetensors(bytes, name);
  std::vector<StoredTensor> stored;
  for (const auto& item : file.header.items()) {
    if (item.key() != kMetadataKey) {
      stored.push_back(describe_stored_tensor(item.key(), item.value(), name));
    }
  }
  std::ranges::sort(stored, {},
                    [](const StoredTensor& tensor) { return std::pair(tensor.begin, tensor.end); });

  Safetensors content{.metadata = metadata_in(file.header, name)};
  std::uint64_t used = 0;
  for (const StoredTensor& tensor : stored) {
    if (tensor.end > file.data.size()) {
      throw InputError("{}: tensor '{}' ends at byte {} of {}; the file is cut short", name,
                       tensor.name, tensor.end, file.data.size());
    }
    // Without overlaps, a file cannot take more memory than its own size.
    if (tensor.begin < used) {
      throw InputError("{}: tensor '{}' overlaps the one before it", name, tensor.name);
    }
    used = tensor.end;
    const at::Tensor values = at::empty(tensor.shape, tensor.type);
    std::copy(file.data.begin() + tensor.begin, file.data.begin() + tensor.end,
              static_cast<char*>(values.data_ptr()));
    // Not every byte is a valid bool.
    content.tensors[tensor.name] = tensor.type == at::kBool ? values.view(at::kByte).ne(0) : values;
  }
  return content;
}

Safetensors read_safetensors(const Path& path) {
  return parse_safetensors(MappedFile(path).bytes(), path.string());
}

std::map<std::string, std::string> read_safetensors_metadata(const Path& path) {
  return metadata_in(split_safetensors(MappedFile(path).bytes(), path.string()).header,
                     path.string());
}

bool has_safetensors_content(const Path& path) {
  const std::string start = read_file_start(path, kLengthBytes + 1);
  return starts_like_safetensors(start) && declared_header_length(start) < (1ULL << 40U);
}

void serialize_safetensors(const Safetensors& content,
                           const std::function<void(std::string_view)>& sink) {
  // Wide types first keeps every tensor aligned, for readers that map the file.
  std::vector<std::pair<std::string, at::Tensor>> tensors(content.tensors.begin(),
                                                          content.tensors.end());
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const auto& entry) { return entry.second.element_size(); });

  SafetensorsHeader header = SafetensorsHeader::object();
  if (!content.metadata.empty()) {
    header[kMetadataKey] = content.metadata;
  }
  std::int64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const std::int64_t end = offset + (tensor.numel() * tensor.element_size());
    header[name] = {{"dtype", safetensors_type_name(name, tensor.scalar_type())},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump(-1, ' ', false, SafetensorsHeader::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(std::uint64_t{text.size()});
  sink(std::string(length.data(), length.size()) + text);

  for (const auto& [name, tensor] : tensors) {
    const at::Tensor plain = tensor.detach().cpu().contiguous();
    sink(tensor_bytes(plain));
  }
}

void write_safetensors(const Path& path, const Safetensors& content) {
  DurableFile file(path);
  serialize_safetensors(content, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

}  // namespace fovea
