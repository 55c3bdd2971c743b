#include "fovea/train/run/pruning.h"

#include <algorithm>
#include <vector>

#include "fovea/base/files/file_names.h"
#include "fovea/base/files/permissions.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run_folder.h"

namespace fovea {
namespace {

// Model files are replaced by rename and never written in place, so either name can get other
// content later without harm to the other.
void replace_with_link(const Path& path, const Path& target) {
  // For its temporary name, which RunFolder removes after a kill.
  DurableFile file(path);
  std::filesystem::remove(file.partial_path());
  std::error_code no_links;
  std::filesystem::create_hard_link(target, file.partial_path(), no_links);
  if (!no_links) {
    file.commit();
  }
}

// False unless one of `originals` has the same bytes and permissions.
bool link_to_equal_file(const Path& path, const std::vector<Path>& originals) {
  const auto equal = std::ranges::find_if(originals, [&](const Path& original) {
    return !std::filesystem::is_symlink(original) && !std::filesystem::is_symlink(path) &&
           permissions_of(original) == permissions_of(path) &&
           MappedFile(original).bytes() == MappedFile(path).bytes();
  });
  if (equal != originals.end() && !std::filesystem::equivalent(path, *equal)) {
    replace_with_link(path, *equal);
  }
  return equal != originals.end();
}

}  // namespace

void prune_run(const Path& run) {
  keep_newest_checkpoints(checkpoint_folder(run), 1);
  std::vector<Path> originals;
  for (const char* name : {kBestModelName, kLastModelName, kEmaModelName, kAverageModelName}) {
    if (std::filesystem::is_regular_file(run / name) &&
        !link_to_equal_file(run / name, originals)) {
      originals.push_back(run / name);
    }
  }
  std::error_code absent;
  const std::vector<Path> epochs(
      std::filesystem::directory_iterator(run / kEpochModelsFolder, absent), {});
  for (const Path& path : epochs) {
    if (is_numbered_name(path.filename().string(), "epoch-", ".safetensors")) {
      link_to_equal_file(path, originals);
    }
  }
}

}  // namespace fovea
