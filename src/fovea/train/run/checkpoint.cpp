#include "fovea/train/run/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/base/files/bulk_file.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/train/run/pruning.h"
#include "fovea/weights/safetensors.h"

namespace fovea {
namespace {

constexpr std::string_view kCheckpointMagic = "FOVEACKP";
constexpr std::size_t kCheckpointsKept = 2;

// Newest first.
std::vector<Path> list_checkpoints(const Path& folder) {
  std::vector<Path> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (is_numbered_name(entry.path().filename().string(), "step-", ".ckpt")) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files, std::greater());
  return files;
}

// A run that was killed around its first checkpoint has only the start before it.
bool has_model_to_lose(const Path& checkpoints) {
  const Path run = checkpoints.parent_path();
  const auto has = [&](const char* name) { return std::filesystem::exists(run / name); };
  const bool is_past_first_epoch =
      has("history.csv") && std::ranges::count(read_file(run / "history.csv"), '\n') > 2;
  // The folder is made before the first model, so someone has removed it. A model without
  // either table took no steps, and can be made again.
  return has(kLastModelName) ||
         (has(kBestModelName) && (has("history.csv") || has("steps.csv")) &&
          (has("result.json") || is_past_first_epoch || !std::filesystem::exists(checkpoints)));
}

// The safetensors part of a checkpoint file.
std::string_view checkpoint_content(std::string_view bytes) {
  return bytes.substr(kCheckpointMagic.size(),
                      bytes.size() - kCheckpointMagic.size() - kChecksumDigits);
}

bool is_whole_checkpoint(std::string_view bytes) {
  return bytes.size() > kCheckpointMagic.size() + kChecksumDigits &&
         bytes.starts_with(kCheckpointMagic) &&
         bytes.ends_with(checksum_text(checksum(checkpoint_content(bytes))));
}

// Tensors are stored in the order that they have in memory, which spares a slow rearrangement.
std::vector<std::int64_t> axes_by_stride(const at::Tensor& tensor) {
  std::vector<std::int64_t> axes(tensor.dim());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](std::int64_t axis) { return tensor.stride(axis); });
  return axes;
}

// False unless `entry` is a tensor's name and a permutation of its axes.
bool restore_axes(const Json& entry, StateDict& tensors) {
  const bool is_pair = entry.is_array() && entry.size() == 2 && entry[0].is_string();
  const auto found = is_pair ? tensors.find(entry[0].get<std::string>()) : tensors.end();
  if (found == tensors.end() || !entry[1].is_array() ||
      !std::ranges::all_of(entry[1], &Json::is_number_integer)) {
    return false;
  }
  const auto axes = entry[1].get<std::vector<std::int64_t>>();
  std::vector<std::int64_t> places(found->second.dim());
  std::iota(places.begin(), places.end(), 0);
  if (!std::ranges::is_permutation(axes, places)) {
    return false;
  }
  found->second = found->second.movedim(places, axes);
  return true;
}

Checkpoint parse_checkpoint(std::string_view content, const Path& path) {
  Safetensors file = parse_safetensors(content, path.string());
  const std::string version = file.metadata["fovea.checkpoint"];
  const std::int64_t number = parse_integer(version).value_or(0);
  if (number < 1 || number > kCheckpointFormatVersion) {
    throw InputError(
        "{}: the checkpoint has format version {}, but Fovea {} reads up to version {}; use a "
        "newer Fovea",
        path.string(), version, fovea_version(), kCheckpointFormatVersion);
  }
  for (const Json& entry : parse_json(file.metadata["fovea.axes"], path.string())) {
    if (!restore_axes(entry, file.tensors)) {
      throw InputError("{}: the checkpoint's order of axes does not fit its tensors",
                       path.string());
    }
  }
  return {.state = parse_json(file.metadata["fovea.state"], path.string()),
          .tensors = std::move(file.tensors),
          .path = path};
}

}  // namespace

void write_checkpoint(const Path& folder, std::int64_t step, const Checkpoint& checkpoint) {
  Safetensors content;
  Json stored_axes = Json::array();
  for (const auto& [name, tensor] : checkpoint.tensors) {
    content.tensors[name] = tensor;
    if (!tensor.is_contiguous()) {
      const std::vector<std::int64_t> axes = axes_by_stride(tensor);
      content.tensors[name] = tensor.permute(axes);
      stored_axes.push_back(Json::array({name, axes}));
    }
  }
  content.metadata = {{"fovea.checkpoint", std::to_string(kCheckpointFormatVersion)},
                      {"fovea.state", json_text(checkpoint.state)},
                      {"fovea.axes", json_text(stored_axes)}};

  BulkFile file(folder / fmt::format("step-{:010}.ckpt", step));
  RunningChecksum sum;
  file.write(kCheckpointMagic);
  serialize_safetensors(content, [&](std::string_view bytes) {
    sum.add(bytes);
    file.write(bytes);
  });
  file.write(checksum_text(sum.value()));
  file.commit();
  keep_newest_checkpoints(folder, kCheckpointsKept);
}

void keep_newest_checkpoints(const Path& folder, std::size_t count) {
  const std::vector<Path> files = list_checkpoints(folder);
  require_folder_still_ours(folder);
  for (std::size_t index = count; index < files.size(); ++index) {
    std::filesystem::remove(files[index]);
  }
}

CheckpointSearch search_checkpoints(const Path& folder) {
  CheckpointSearch search;
  for (const Path& path : list_checkpoints(folder)) {
    if (is_whole_checkpoint(MappedFile(path).bytes())) {
      search.whole = path;
      break;
    }
    search.damaged.push_back(path);
  }
  if (!search.whole && (search.damaged.size() > 1 || has_model_to_lose(folder))) {
    throw InputError(
        "{}: {}, so the run cannot carry on. best.safetensors is untouched, and --init can start a "
        "new run from it",
        folder.string(),
        search.damaged.empty() ? "there is no checkpoint" : "every checkpoint is damaged");
  }
  return search;
}

std::optional<Checkpoint> read_checkpoint(const CheckpointSearch& search) {
  for (const Path& path : search.damaged) {
    log_warning(
        fmt::format("{}: the checkpoint is damaged (it is cut short, or its checksum is wrong); "
                    "passing over it",
                    path.string()));
  }
  std::optional<Checkpoint> newest;
  if (search.whole) {
    newest = parse_checkpoint(checkpoint_content(MappedFile(*search.whole).bytes()), *search.whole);
  }
  for (const Path& path : search.damaged) {
    std::filesystem::rename(path, path.string() + ".damaged");
  }
  return newest;
}

}  // namespace fovea
