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
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/poison.h"
#include "fovea/base/text.h"

namespace fovea {
namespace {

constexpr std::string_view kPartialSuffix = ".partial";

std::string system_cause() { return std::generic_category().message(errno); }

class Descriptor {
 public:
  Descriptor(const Path& path, int flags) : value_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (value_ >= 0) {
      ::close(value_);
    }
  }
  int get() const { return value_; }

 private:
  int value_;
};

void write_all(int descriptor, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      fail_to_write(path);
    }
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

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

DurableFile::DurableFile(const Path& path) : path_(absolute_path(path)) {
  make_folder(path_.parent_path());
  // Hidden, and short enough for any name. A killed writer's file is reused by the next.
  partial_path_ = path_.parent_path() / ("." + checksum_text(checksum(path_.filename().string())) +
                                         std::string(kPartialSuffix));
  descriptor_ = ::open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    fail_to_write(path_);
  }
}

DurableFile::~DurableFile() {
  ::close(descriptor_);
  if (!committed_) {
    ::unlink(partial_path_.c_str());
  }
}

void DurableFile::write(std::string_view bytes) { write_all(descriptor_, bytes, path_); }

void DurableFile::commit() {
  // Opened by name, as a library may have replaced the file.
  const Descriptor content(partial_path_, O_WRONLY);
  if (::fsync(descriptor_) != 0 || ::fsync(content.get()) != 0 ||
      ::rename(partial_path_.c_str(), path_.c_str()) != 0) {
    fail_to_write(path_);
  }
  committed_ = true;
  // Some file systems cannot sync a folder; the rename is atomic all the same.
  ::fsync(Descriptor(path_.parent_path(), O_RDONLY | O_DIRECTORY).get());
}

void write_file(const Path& path, std::string_view bytes) {
  DurableFile file(path);
  file.write(bytes);
  file.commit();
}

void append_to_file(const Path& path, std::string_view bytes, bool sync) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file.get() < 0) {
    fail_to_write(path);
  }
  write_all(file.get(), bytes, path);
  if (sync && ::fdatasync(file.get()) != 0) {
    fail_to_write(path);
  }
}

bool is_partial_file(const Path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') && name.ends_with(kPartialSuffix);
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

std::string safe_file_name(std::string_view text) {
  constexpr std::string_view reserved = "/\\<>:\"|?*";
  constexpr std::size_t longest = 200;
  std::string name(text);
  for (char& letter : name) {
    if (static_cast<unsigned char>(letter) < ' ' || reserved.find(letter) != std::string::npos) {
      letter = '_';
    }
  }
  if (name.size() > longest) {
    std::size_t end = longest - 20;
    while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80U) {
      --end;  // Not inside a UTF-8 character.
    }
    name = name.substr(0, end) + "-" + checksum_text(checksum(text));
  }
  return name.empty() || name.starts_with('.') ? "_" + name : name;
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

std::string UniqueNames::claim(std::string_view text) {
  const std::string plain = safe_file_name(text);
  std::string name = plain;
  for (int copy = 2; !taken_.insert(lowercase(name)).second; ++copy) {
    name = fmt::format("{}-{}", plain, copy);
  }
  return name;
}

Path path_below(const Path& path, const Path& folder) {
  Path way = absolute_path(path).lexically_relative(absolute_path(folder));
  return way.empty() || *way.begin() == ".." ? Path() : way;
}

bool lies_within(const Path& path, const Path& folder) {
  return !path_below(std::filesystem::weakly_canonical(absolute_path(path)),
                     std::filesystem::weakly_canonical(absolute_path(folder)))
              .empty();
}

bool is_free_folder(const Path& path) {
  return !std::filesystem::exists(path) ||
         (std::filesystem::is_directory(path) && std::filesystem::is_empty(path));
}

}  // namespace fovea
