#pragma once

#include "fovea/base/files/files.h"

namespace fovea {

/// A run's folder, made if need be and locked while this object lives. The lock dies with its
/// process. Throws InputError if another process holds it. Of a group, only rank 0 touches it.
class RunFolder {
 public:
  explicit RunFolder(const Path& path);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const Path& path() const { return path_; }
  /// Removes everything in it.
  void clear() const;

 private:
  Path path_;
  int lock_ = -1;
};

/// Whether Fovea has begun a run there. A configuration file of the user's does not make it one.
bool is_run_folder(const Path& path);
/// Whether the folder is absent, or holds only what a run leaves that was killed as it began.
bool is_unused_folder(const Path& path);

inline Path checkpoint_folder(const Path& run) { return run / "checkpoints"; }

}  // namespace fovea
