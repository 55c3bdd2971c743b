#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace fovea {

/// Single rows of blocks that are costly to make. The latest blocks stay in memory. One that has to
/// be made a second time goes to a nameless file in TMPDIR, which takes at most half of the room
/// there. So one pass writes nothing, and shuffled passes make no block more than twice.
/// Thread-safe.
class BlockCache {
 public:
  explicit BlockCache(std::int64_t memory_bytes) : memory_bytes_(memory_bytes) {}
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  /// `make` gives the block that `key` stands for: dense float32 [rows, ...].
  at::Tensor row(const std::string& key, std::int64_t row, const std::function<at::Tensor()>& make);
  std::int64_t blocks_made() const;

 private:
  struct Block {
    std::vector<std::int64_t> row_shape;
    /// Undefined unless it is in memory.
    at::Tensor values;
    /// Negative unless it is in the file.
    std::int64_t offset = -1;
  };

  void keep_in_memory(Block& block, const at::Tensor& values);
  /// False where there is no room.
  bool keep_in_file(Block& block, const at::Tensor& values);

  mutable std::mutex mutex_;
  std::map<std::string, Block> blocks_;
  /// Oldest first.
  std::list<Block*> in_memory_;
  std::int64_t memory_bytes_;
  std::int64_t used_bytes_ = 0;
  std::int64_t blocks_made_ = 0;
  int descriptor_ = -1;
  std::int64_t file_bytes_ = 0;
  bool is_file_full_ = false;
};

}  // namespace fovea
