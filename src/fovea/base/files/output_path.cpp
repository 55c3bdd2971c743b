#include "fovea/base/files/output_path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/descriptor.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/files/partial_files.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

std::mutex new_outputs_mutex;
std::set<Path> new_outputs;

[[noreturn]] void refuse_to_write(const Path& path, std::string_view cause) {
  throw InputError("{}: cannot write: {}; choose another place", path.string(), cause);
}

// Such a link stands for an open file, which would not see a new one of its name.
bool is_link_to_stream(const Path& link) {
  struct statfs system{};
  return ::statfs(link.parent_path().c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

Path write_target(const Path& path) {
  Path target = absolute_path(path);
  std::error_code failure;
  const fs::file_status status = fs::status(target, failure);
  if (!fs::status_known(status)) {
    refuse_to_write(path, failure.message());
  }
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    refuse_to_write(path, fs::is_directory(status) ? "it is a folder, and a file was expected"
                                                   : "it is not a plain file");
  }
  while (fs::is_symlink(target, failure)) {
    if (is_link_to_stream(target)) {
      refuse_to_write(path, "it is not a plain file");
    }
    target = target.parent_path() / fs::read_symlink(target);
  }
  return absolute_path(target);
}

void require_writable(const Path& path) {
  std::error_code failure;
  const Path target = fs::is_directory(path, failure) ? absolute_path(path) : write_target(path);
  Path folder = target;
  for (; !fs::is_directory(folder, failure); folder = folder.parent_path()) {
    if (folder != target && fs::exists(fs::symlink_status(folder, failure))) {
      refuse_to_write(path, folder.string() + " is not a folder");
    }
    if (folder.filename().native().size() > kLongestFileName) {
      refuse_to_write(path, std::generic_category().message(ENAMETOOLONG));
    }
  }
  remove_abandoned_partial_files(target);
  // Only an attempt tells, as a network file system has rules of its own.
  const Path trial = new_partial_path(folder / target.filename());
  if (Descriptor(trial, O_WRONLY | O_CREAT | O_EXCL).get() >= 0) {
    ::unlink(trial.c_str());
    return;
  }
  const std::error_code cause(errno, std::generic_category());
  if (cause.value() == ENOSPC || cause.value() == EDQUOT) {
    throw Error("{}: cannot write: {}", path.string(), cause.message());
  }
  refuse_to_write(path, cause.message());
}

void forbid_replacing(const Path& path) {
  const Path target = write_target(path);
  const std::scoped_lock lock(new_outputs_mutex);
  new_outputs.insert(target);
}

void require_replaceable(const Path& target) {
  const std::scoped_lock lock(new_outputs_mutex);
  if (new_outputs.erase(target) > 0 && fs::exists(target)) {
    throw InputError(
        "{}: another process has written this meanwhile; give each its own, or add --overwrite",
        target.string());
  }
}

}  // namespace fovea
