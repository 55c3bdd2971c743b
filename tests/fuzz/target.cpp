#include "fuzz/target.h"

#include <array>
#include <fstream>

#include "fovea/base/error.h"

namespace fovea {

std::span<const FuzzTarget* const> fuzz_targets() {
  static constexpr std::array targets{&kPickleTarget, &kSafetensorsTarget, &kCheckpointTarget,
                                      &kTableTarget,  &kBoxesTarget,       &kSplitTarget,
                                      &kDicomTarget,  &kBmpTarget,         &kTiffTarget,
                                      &kVolumeTarget, &kNnunetTarget,      &kNpyTarget};
  return targets;
}

bool accepts(const FuzzTarget& target, std::string_view input, const Path& folder) {
  try {
    target.read(input, folder);
    return true;
  } catch (const InputError& refusal) {
    if (!std::string_view(refusal.what()).starts_with(folder.native())) {
      throw Error("a refusal does not start with its file: {}", refusal.what());
    }
    return false;
  }
}

Path place_input(const Path& path, std::string_view bytes) {
  // Some file systems flush a file that is truncated and written again.
  std::filesystem::remove(path);
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) {
    throw Error("{}: cannot write", path.string());
  }
  return path;
}

void require_promise(bool is_kept, std::string_view promise) {
  if (!is_kept) {
    throw Error("a parser broke its promise: {}", promise);
  }
}

}  // namespace fovea
