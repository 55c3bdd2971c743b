#include "fovea/io/hdf5/block_cache.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"

namespace fovea {

BlockCache::~BlockCache() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

at::Tensor BlockCache::row(const std::string& key, std::int64_t row,
                           const std::function<at::Tensor()>& make) {
  std::unique_lock lock(mutex_);
  Block& block = blocks_[key];
  if (!block.values.defined() && block.offset < 0) {
    const at::Tensor values = make();
    ++blocks_made_;
    const bool was_made = !block.row_shape.empty();
    block.row_shape = values.sizes().slice(1).vec();
    if (!was_made || !keep_in_file(block, values)) {
      keep_in_memory(block, values);
    }
  }
  if (block.values.defined()) {
    return block.values[row].clone();
  }
  // Nothing changes a block that is in the file.
  lock.unlock();
  at::Tensor values = at::empty(block.row_shape, at::kFloat);
  const auto length = static_cast<ssize_t>(values.nbytes());
  if (::pread(descriptor_, values.data_ptr(), length, block.offset + (row * length)) != length) {
    throw Error("cannot read the unpacked data back from their temporary file");
  }
  return values;
}

std::int64_t BlockCache::blocks_made() const {
  const std::scoped_lock lock(mutex_);
  return blocks_made_;
}

void BlockCache::keep_in_memory(Block& block, const at::Tensor& values) {
  used_bytes_ += static_cast<std::int64_t>(values.nbytes());
  for (; used_bytes_ > memory_bytes_ && !in_memory_.empty(); in_memory_.pop_front()) {
    used_bytes_ -= static_cast<std::int64_t>(in_memory_.front()->values.nbytes());
    in_memory_.front()->values.reset();
  }
  block.values = values;
  in_memory_.push_back(&block);
}

bool BlockCache::keep_in_file(Block& block, const at::Tensor& values) {
  if (is_file_full_) {
    return false;
  }
  std::error_code failure;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(failure);
  if (descriptor_ < 0 && !failure) {
    std::string name = (folder / "fovea-XXXXXX").string();
    descriptor_ = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ >= 0) {
      ::unlink(name.c_str());
    }
  }
  const auto length = static_cast<ssize_t>(values.nbytes());
  is_file_full_ = descriptor_ < 0 ||
                  std::filesystem::space(folder, failure).available <
                      static_cast<std::uintmax_t>(file_bytes_ + (2 * length)) ||
                  ::pwrite(descriptor_, values.const_data_ptr(), length, file_bytes_) != length;
  if (is_file_full_) {
    log_info(
        "the temporary folder has no room for the unpacked data, so they are read slowly; name "
        "another in TMPDIR, or raise --cache-mb");
    return false;
  }
  block.offset = file_bytes_;
  file_bytes_ += length;
  return true;
}

}  // namespace fovea
