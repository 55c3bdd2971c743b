// Writing into a cache that other jobs share. Locks do not reach across the nodes of every cluster,
// so a job only ever writes to a file of its own, and renames that.
#pragma once

#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

/// The lock that the hub's own clients take, so that the jobs of a cluster download only once.
class HubLock {
 public:
  explicit HubLock(const Path& path);
  HubLock(const HubLock&) = delete;
  HubLock& operator=(const HubLock&) = delete;
  ~HubLock();

 private:
  int descriptor_ = -1;
};

/// A name beside `file` that no other job uses.
Path own_incomplete_file(const Path& file);

/// Fills `own` with the longest start of `file` that any download has left.
void take_up_earlier_download(const Path& file, const Path& own);

/// Removes what downloads of `file` have left. A job whose file is gone must look for `file`.
void remove_incomplete_files(const Path& file);

void write_shared_file(const Path& file, std::string_view bytes);

}  // namespace fovea
