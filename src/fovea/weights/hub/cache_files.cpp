#include "fovea/weights/hub/cache_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <vector>

#include "fovea/base/log/log.h"

namespace fovea {
namespace {

// Also that of Hugging Face's own tools.
constexpr std::string_view kIncompleteSuffix = ".incomplete";

std::vector<Path> incomplete_files(const Path& file) {
  std::vector<Path> found;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path())) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(file.filename().string() + '.') && name.ends_with(kIncompleteSuffix)) {
      found.push_back(entry.path());
    }
  }
  return found;
}

}  // namespace

HubLock::HubLock(const Path& path) {
  make_folder(path.parent_path());
  descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    log_info("waiting for another download of the same file");
    ::flock(descriptor_, LOCK_EX);
  }
}

HubLock::~HubLock() { ::close(descriptor_); }

Path own_incomplete_file(const Path& file) {
  // Not the process id, which the containers of a cluster have in common.
  std::random_device chance;
  return fmt::format("{}.{:08x}{:08x}{}", file.string(), chance(), chance(), kIncompleteSuffix);
}

void take_up_earlier_download(const Path& file, const Path& own) {
  Path longest;
  std::uintmax_t most = 0;
  std::error_code gone;
  for (const Path& other : incomplete_files(file)) {
    if (const std::uintmax_t size = std::filesystem::file_size(other, gone); !gone && size > most) {
      longest = other;
      most = size;
    }
  }
  // A copy, as its writer may still be at work. Without it the download only starts anew.
  std::filesystem::copy_file(longest, own, gone);
}

void remove_incomplete_files(const Path& file) {
  std::error_code gone;
  for (const Path& other : incomplete_files(file)) {
    std::filesystem::remove(other, gone);
  }
}

void write_shared_file(const Path& file, std::string_view bytes) {
  const Path own = own_incomplete_file(file);
  write_file(own, bytes);
  std::filesystem::rename(own, file);
}

}  // namespace fovea
