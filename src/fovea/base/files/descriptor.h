#pragma once

#include <utility>

#include "fovea/base/files/files.h"

namespace fovea {

/// An open file, which is closed with this object. get() is negative if it did not open.
class Descriptor {
 public:
  Descriptor(const Path& path, int flags);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return value_; }
  int release() { return std::exchange(value_, -1); }

 private:
  int value_;
};

/// Makes a folder's renames last. Where that cannot be done, they are atomic all the same.
void sync_folder(const Path& folder);

/// Keeps files off the descriptors of closed standard streams, where they would get what is
/// printed. Using such a stream still fails.
void reserve_standard_streams();

}  // namespace fovea
