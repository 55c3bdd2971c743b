#include "fovea/base/files/output_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/files/descriptor.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/files/output_path.h"
#include "fovea/base/files/permissions.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStagingName = ".fovea.partial";
// Both are lists of names below the folder, each ended by a zero byte. The second is there only
// while files are moved in, and has all that may be there, old and new.
constexpr const char* kOutputListName = ".fovea-outputs";
constexpr const char* kUnfinishedListName = ".fovea-unfinished";

std::set<Path> read_name_list(const Path& list) {
  std::set<Path> names;
  std::error_code absent;
  for (const std::string& text : split(fs::exists(list, absent) ? read_file(list) : "", '\0')) {
    const Path name = text;
    if (!name.empty() && name.is_relative() && std::count(name.begin(), name.end(), "..") == 0) {
      names.insert(name);
    }
  }
  return names;
}

void write_name_list(const Path& list, const std::set<Path>& names) {
  std::string bytes;
  for (const Path& name : names) {
    bytes += name.native() + '\0';
  }
  write_file(list, bytes);
}

[[noreturn]] void refuse_earlier_output(const Path& file) {
  throw InputError("{}: this already exists; choose another folder, or add --overwrite",
                   file.string());
}

/// From `folder` outwards, up to the first that holds something, or to `last_kept`.
void remove_empty_folders(Path folder, const Path& last_kept) {
  while (folder != last_kept && ::rmdir(folder.c_str()) == 0) {
    folder = folder.parent_path();
  }
}

void move_into_place(const Path& staged, const Path& path) {
  const Path target = write_target(path);
  make_folder(target.parent_path());
  if (const std::optional<Permissions> earlier = permissions_of(target)) {
    set_permissions(Descriptor(staged, O_RDONLY).get(), *earlier);
  }
  if (::rename(staged.c_str(), target.c_str()) == 0) {
    return;
  }
  // A link may lead to another disk.
  if (errno != EXDEV) {
    fail_to_write(path);
  }
  write_file(target, MappedFile(staged).bytes());
}

}  // namespace

OutputFolder::OutputFolder(const Path& path, OutputRules rules)
    : path_(absolute_path(path)), staging_(path / kStagingName), rules_(std::move(rules)) {
  require_writable(path);
  if (fs::exists(path_) && !fs::is_directory(path_)) {
    throw InputError("{}: this is a file; expected a folder", path.string());
  }
  if (!fs::exists(path_)) {
    // A link may name a folder that is still to be made.
    path_ = write_target(path_);
  }
  for (existing_ = path_; !fs::exists(existing_);) {
    existing_ = existing_.parent_path();
  }
  make_folder(path_);
  lock_ = lock_folder(staging_, path.string() + ": the folder");
  try {
    take_stock();
  } catch (...) {
    release();
    throw;
  }
}

OutputFolder::~OutputFolder() { release(); }

void OutputFolder::release() noexcept {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  unlock_folder(std::exchange(lock_, -1));
  // NFS keeps an open file, and so its folder.
  fs::remove(staging_, ignored);
  remove_empty_folders(path_, existing_);
}

void OutputFolder::take_stock() {
  // What a killed writer left.
  for (const Path& entry : std::vector<Path>(fs::directory_iterator(staging_), {})) {
    if (entry.filename() != kLockName) {
      fs::remove_all(entry);
    }
  }
  replaced_ = read_name_list(path_ / kUnfinishedListName);
  (rules_.overwrite ? replaced_ : kept_).merge(read_name_list(path_ / kOutputListName));
  if (fs::exists(path_ / kOutputListName)) {
    rules_.unlisted_names.clear();
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const Path name = entry.path().filename();
    if (!matches_pattern(name.native(), rules_.own_names)) {
      continue;
    }
    if (!rules_.overwrite && !replaced_.contains(name)) {
      refuse_earlier_output(entry.path());
    }
    replaced_.insert(name);
  }
  std::erase_if(replaced_, [&](const Path& name) { return !fs::is_regular_file(path_ / name); });
  std::erase_if(kept_, [&](const Path& name) {
    return replaced_.contains(name) || !fs::exists(path_ / name);
  });
}

void OutputFolder::require_free(const Path& name) const {
  const Path file = path_ / name;
  if (!fs::exists(write_target(file)) || replaced_.contains(name) ||
      (rules_.overwrite && matches_pattern(name.native(), rules_.unlisted_names))) {
    return;
  }
  if (kept_.contains(name)) {
    refuse_earlier_output(file);
  }
  throw InputError(
      "{}: this exists and is not known as an output of Fovea, so even --overwrite leaves it "
      "alone; remove it, or choose another folder",
      file.string());
}

Path OutputFolder::stage(const Path& name) const {
  require_free(name);
  return staging_ / name;
}

void OutputFolder::spare(const std::vector<Path>& inputs) const {
  std::set<Path> going;
  for (const Path& name : replaced_) {
    going.insert(fs::weakly_canonical(path_ / name));
  }
  for (const Path& input : inputs) {
    if (!going.empty() && going.contains(fs::weakly_canonical(absolute_path(input)))) {
      throw InputError(
          "{}: this is an input, and --overwrite would remove it with the other earlier outputs "
          "in {}; choose another folder",
          input.string(), path_.string());
    }
  }
}

void OutputFolder::commit() {
  require_folder_still_ours(staging_);
  std::set<Path> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staging_)) {
    if (entry.is_regular_file() && entry.path().filename() != kLockName) {
      require_free(*names.insert(entry.path().lexically_relative(staging_)).first);
    }
  }
  std::set<Path> listed = kept_;
  for (const Path& name : names) {
    if (rules_.keeps_list && !matches_pattern(name.native(), rules_.own_names)) {
      listed.insert(name);
    }
  }
  // All that needs room comes first, so that a full disk leaves the earlier outputs whole.
  if (!listed.empty()) {
    write_name_list(staging_ / kOutputListName, listed);
  }
  std::set<Path> touched = replaced_;
  touched.insert(names.begin(), names.end());
  write_name_list(path_ / kUnfinishedListName, touched);

  std::set<Path> folders;
  for (const Path& name : touched) {
    const Path file = path_ / name;
    folders.insert(file.parent_path());
    if (names.contains(name)) {
      move_into_place(staging_ / name, file);
    } else {
      fs::remove(file);
      remove_empty_folders(file.parent_path(), path_);
    }
  }
  if (listed.empty()) {
    fs::remove(path_ / kOutputListName);
  } else {
    move_into_place(staging_ / kOutputListName, path_ / kOutputListName);
  }
  std::ranges::for_each(folders, sync_folder);
  fs::remove(path_ / kUnfinishedListName);
  sync_folder(path_);
  existing_ = path_;
}

void require_whole_output(const Path& folder) {
  const Path inner = absolute_path(folder);
  for (Path outer = inner; outer.has_relative_path(); outer = outer.parent_path()) {
    for (const Path& name : read_name_list(outer / kUnfinishedListName)) {
      if (!path_below(outer / name, inner).empty()) {
        throw InputError("{}: the folder is unfinished; repeat the command that wrote it",
                         outer.string());
      }
    }
  }
}

bool is_free_folder(const Path& path) {
  if (!fs::is_directory(path)) {
    return !fs::exists(path);
  }
  const auto is_leftover = [](const fs::directory_entry& entry) {
    return entry.path().filename() == kStagingName || is_partial_file(entry.path()) ||
           (entry.is_directory() && fs::exists(entry.path() / kStagingName) &&
            is_free_folder(entry.path()));
  };
  return fs::exists(path / kUnfinishedListName) ||
         std::ranges::all_of(fs::directory_iterator(path), is_leftover);
}

}  // namespace fovea
