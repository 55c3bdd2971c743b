#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "fovea/base/files/descriptor.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/files/files.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/files/output_path.h"
#include "fovea/base/files/partial_files.h"
#include "fovea/base/files/permissions.h"

namespace fovea {
namespace {

void write_all(int descriptor, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      fail_to_write(path);
    }
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

}  // namespace

DurableFile::DurableFile(const Path& path)
    : path_(write_target(path)), partial_path_(new_partial_path(path_)) {
  make_folder(path_.parent_path());
  // What replaces a file is private until it gets that file's permissions.
  descriptor_ = ::open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       permissions_of(path_) ? 0600 : 0666);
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
  require_folder_still_ours(path_);
  const std::optional<Permissions> earlier = permissions_of(path_);
  // Opened by name, as a library may have replaced the file.
  const Descriptor content(partial_path_, O_RDONLY);
  if (content.get() < 0) {
    fail_to_write(path_);
  }
  if (earlier) {
    set_permissions(content.get(), *earlier);
  }
  if (::fsync(descriptor_) != 0 || ::fsync(content.get()) != 0) {
    fail_to_write(path_);
  }
  require_replaceable(path_);
  if (::rename(partial_path_.c_str(), path_.c_str()) != 0) {
    fail_to_write(path_);
  }
  committed_ = true;
  sync_folder(path_.parent_path());
}

void write_file(const Path& path, std::string_view bytes) {
  DurableFile file(path);
  file.write(bytes);
  file.commit();
}

void append_to_file(const Path& path, std::string_view bytes, bool sync) {
  require_folder_still_ours(path);
  std::error_code ignored;
  const std::optional<Permissions> earlier =
      std::filesystem::exists(path, ignored) ? std::nullopt : permissions_of(path);
  const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file.get() < 0) {
    fail_to_write(path);
  }
  if (earlier) {
    Permissions writable = *earlier;
    writable.mode |= S_IWUSR;
    set_permissions(file.get(), writable);
  }
  write_all(file.get(), bytes, path);
  if (sync && ::fdatasync(file.get()) != 0) {
    fail_to_write(path);
  }
}

}  // namespace fovea
