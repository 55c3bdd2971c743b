#include "fovea/train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

// A file and not the folder itself, because NFS locks only what is open for writing.
constexpr const char* kLockName = ".fovea-lock";

void remove_partial_files(const Path& folder) {
  std::vector<Path> partial;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (is_partial_file(entry.path())) {
      partial.push_back(entry.path());
    }
  }
  for (const Path& path : partial) {
    fs::remove(path);
  }
}

// Tries for a moment, as a report holds the lock briefly to see whether the run is live.
bool take_run_lock(int descriptor) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    // Any other failure means a file system without locks, where training is still better than not.
    if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

}  // namespace

RunFolder::RunFolder(const Path& path) : path_(absolute_path(path)) {
  if (!is_first_process()) {
    return;
  }
  make_folder(path_);
  const Path lock_path = path_ / kLockName;
  lock_ = ::open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    fail_to_write(lock_path);
  }
  if (!take_run_lock(lock_)) {
    ::close(lock_);
    throw InputError("{}: the run folder is in use by {}", path_.string(),
                     trim(read_file(lock_path)));
  }
  remove_partial_files(path_);
  const std::string owner = fmt::format("process {} on {}\n", ::getpid(), host_name());
  // Only for the message above, so a full disk may lose it.
  [[maybe_unused]] const bool noted =
      ::ftruncate(lock_, 0) == 0 && ::write(lock_, owner.data(), owner.size()) > 0;
}

RunFolder::~RunFolder() { ::close(lock_); }

void RunFolder::clear() const {
  std::vector<Path> entries(fs::directory_iterator(path_), fs::directory_iterator{});
  // The settings go last, so that a kill on the way leaves a folder that can still be cleared.
  std::ranges::partition(entries,
                         [](const Path& entry) { return entry.filename() != "config.toml"; });
  for (const Path& entry : entries) {
    if (entry.filename() != kLockName) {
      fs::remove_all(entry);
    }
  }
}

bool is_run_folder(const Path& path) {
  // A copy may have lost the hidden file.
  return fs::is_regular_file(path / "config.toml") &&
         (fs::exists(path / kLockName) || fs::exists(path / "split.csv"));
}

bool is_unused_folder(const Path& path) {
  if (!fs::is_directory(path)) {
    return !fs::exists(path);
  }
  return std::ranges::all_of(fs::directory_iterator(path), [](const fs::directory_entry& entry) {
    return entry.path().filename() == kLockName || is_partial_file(entry.path());
  });
}

}  // namespace fovea
