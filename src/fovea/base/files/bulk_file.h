#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// A DurableFile for large content that will seldom be read. Where the file system allows, it goes
/// past the page cache, whose upkeep costs more processor time than the rest of the writing.
class BulkFile {
 public:
  explicit BulkFile(const Path& path);
  BulkFile(const BulkFile&) = delete;
  BulkFile& operator=(const BulkFile&) = delete;
  ~BulkFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void write_block();

  Path path_;
  DurableFile file_;
  std::vector<char> storage_;
  /// The aligned part of `storage_`.
  char* block_;
  std::size_t filled_ = 0;
  std::int64_t size_ = 0;
  int descriptor_;
};

}  // namespace fovea
