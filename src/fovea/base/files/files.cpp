#include "fovea/base/files/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <system_error>

#include "fovea/base/error.h"
#include "fovea/base/files/descriptor.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/poison.h"

namespace fovea {
namespace {

std::string system_cause() { return std::generic_category().message(errno); }

// The rest of a mapping's last page reads as zeros, which would hide an overrun.
std::size_t page_remainder(std::size_t size) {
  return -size % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

void fail_to_read(const Path& path) {
  throw InputError("{}: cannot read: {}", path.string(), system_cause());
}

void fail_to_write(const Path& path) {
  throw Error("{}: cannot write: {}", path.string(), system_cause());
}

void fail_if_disk_failed(const Path& path) {
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO) {
    fail_to_write(path);
  }
}

std::string read_file(const Path& path) {
  return read_file_start(path, std::numeric_limits<std::size_t>::max());
}

std::string read_file_start(const Path& path, std::size_t count) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) {
    fail_to_read(path);
  }
  std::string bytes;
  bytes.reserve(std::min(count, static_cast<std::size_t>(status.st_size)));
  std::array<char, 1 << 16> block;
  while (bytes.size() < count) {
    const ssize_t got =
        ::read(file.get(), block.data(), std::min(block.size(), count - bytes.size()));
    if (got == 0) {
      break;
    }
    if (got > 0) {
      bytes.append(block.data(), static_cast<std::size_t>(got));
    } else if (errno != EINTR) {
      fail_to_read(path);
    }
  }
  return bytes;
}

void make_folder(const Path& path) {
  require_folder_still_ours(path);
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) {
    throw Error("{}: cannot make the folder: {}", path.string(), failure.message());
  }
}

Path absolute_path(const Path& path) {
  const Path whole = std::filesystem::absolute(path);
  // After a link, `..` means the parent of the link's target, which only the file system knows.
  const bool climbs = std::find(whole.begin(), whole.end(), "..") != whole.end();
  const Path normal = climbs ? std::filesystem::weakly_canonical(whole) : whole.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

MappedFile::MappedFile(const Path& path) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) {
    fail_to_read(path);
  }
  if (!S_ISREG(status.st_mode)) {
    throw InputError("{}: cannot read: it is {}", path.string(),
                     S_ISDIR(status.st_mode) ? "a folder" : "not a plain file");
  }
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ > 0) {
    data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (data_ == MAP_FAILED) {
      fail_to_read(path);
    }
    poison(static_cast<char*>(data_) + size_, page_remainder(size_));
  }
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) {
    unpoison(static_cast<char*>(data_) + size_, page_remainder(size_));
    ::munmap(data_, size_);
  }
}

Path path_below(const Path& path, const Path& folder) {
  Path way = absolute_path(path).lexically_relative(absolute_path(folder));
  return way.empty() || *way.begin() == ".." ? Path() : way;
}

Path name_below_any(const Path& file, const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    if (Path below = path_below(file, folder); !below.empty()) {
      return below;
    }
  }
  return file.filename();
}

bool lies_within(const Path& path, const Path& folder) {
  return !path_below(std::filesystem::weakly_canonical(absolute_path(path)),
                     std::filesystem::weakly_canonical(absolute_path(folder)))
              .empty();
}

}  // namespace fovea
