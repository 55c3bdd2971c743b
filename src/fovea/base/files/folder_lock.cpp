#include "fovea/base/files/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "fovea/base/error.h"
#include "fovea/base/files/descriptor.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

struct LockedFolder {
  explicit LockedFolder(const Path& folder) : path(folder), handle(folder, O_PATH) {}

  Path path;
  Descriptor handle;
};

std::mutex locked_folders_mutex;
/// By their locks' descriptors.
std::map<int, LockedFolder> locked_folders;

bool is_open_file_at(int descriptor, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(descriptor, &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// Tries for a moment, as a report holds a run's lock briefly to see whether the run is live.
bool take_lock(int descriptor) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    // Any other failure means a file system without locks, where working is still better than not.
    if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

bool is_still_ours(int lock, const LockedFolder& folder) {
  const Path lock_path = folder.path / kLockName;
  std::error_code ignored;
  // A lock file that was tidied away does no harm, until someone else makes one.
  return is_open_file_at(lock, lock_path) || (!std::filesystem::exists(lock_path, ignored) &&
                                              is_open_file_at(folder.handle.get(), folder.path));
}

}  // namespace

int lock_folder(const Path& folder, std::string_view what) {
  reserve_standard_streams();
  make_folder(folder);
  const Path lock_path = folder / kLockName;
  Descriptor lock(lock_path, O_RDWR | O_CREAT);
  if (lock.get() < 0) {
    fail_to_write(lock_path);
  }
  if (!take_lock(lock.get())) {
    throw InputError("{} is in use by {}", what, trim(read_file(lock_path)));
  }
  // Its holder may have removed it meanwhile.
  if (!is_open_file_at(lock.get(), lock_path)) {
    throw InputError("{} was in use by another process a moment ago", what);
  }
  const std::string owner = fmt::format("process {} on {}\n", ::getpid(), host_name());
  // Only for the message above, so a full disk may lose it.
  [[maybe_unused]] const bool noted =
      ::ftruncate(lock.get(), 0) == 0 && ::write(lock.get(), owner.data(), owner.size()) > 0;
  const std::scoped_lock guard(locked_folders_mutex);
  locked_folders.try_emplace(lock.get(), absolute_path(folder));
  return lock.release();
}

void unlock_folder(int lock) {
  const std::scoped_lock guard(locked_folders_mutex);
  if (locked_folders.erase(lock) > 0) {
    ::close(lock);
  }
}

void require_folder_still_ours(const Path& path) {
  const std::scoped_lock guard(locked_folders_mutex);
  for (const auto& [lock, folder] : locked_folders) {
    if (!path_below(path, folder.path).empty() && !is_still_ours(lock, folder)) {
      throw Error("{}: the folder was moved, removed or replaced, so nothing more is written there",
                  folder.path.string());
    }
  }
}

}  // namespace fovea
