#include "fovea/base/files/bulk_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "fovea/base/files/file_errors.h"

namespace fovea {
namespace {

// Direct writes need their address and their length to be multiples of the disk's block.
constexpr std::size_t kDirectAlignment = 4096;
constexpr std::size_t kBulkBlockBytes = std::size_t{4} << 20U;

std::size_t distance_to_alignment(std::size_t value) {
  return (kDirectAlignment - (value % kDirectAlignment)) % kDirectAlignment;
}

bool set_direct(int descriptor, bool is_direct) {
  const int before = ::fcntl(descriptor, F_GETFL);
  const int after = is_direct ? before | O_DIRECT : before & ~O_DIRECT;
  return after != before && ::fcntl(descriptor, F_SETFL, after) == 0;
}

}  // namespace

BulkFile::BulkFile(const Path& path)
    : path_(path),
      file_(path),
      storage_(kBulkBlockBytes + kDirectAlignment),
      block_(storage_.data() +
             distance_to_alignment(reinterpret_cast<std::uintptr_t>(storage_.data()))),
      descriptor_(::open(file_.partial_path().c_str(), O_WRONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    fail_to_write(path_);
  }
  set_direct(descriptor_, true);
}

BulkFile::~BulkFile() { ::close(descriptor_); }

void BulkFile::write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const std::size_t count = bytes.copy(block_ + filled_, kBulkBlockBytes - filled_);
    bytes.remove_prefix(count);
    filled_ += count;
    if (filled_ == kBulkBlockBytes) {
      write_block();
    }
  }
}

void BulkFile::commit() {
  filled_ += distance_to_alignment(filled_);
  write_block();
  if (::ftruncate(descriptor_, size_) != 0) {
    fail_to_write(path_);
  }
  file_.commit();
}

void BulkFile::write_block() {
  std::string_view rest(block_, std::exchange(filled_, 0));
  while (!rest.empty()) {
    const ssize_t written = ::write(descriptor_, std::to_address(rest.begin()), rest.size());
    // Some file systems accept the flag and then refuse the write.
    if (written < 0 && errno != EINTR && (errno != EINVAL || !set_direct(descriptor_, false))) {
      fail_to_write(path_);
    }
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

}  // namespace fovea
