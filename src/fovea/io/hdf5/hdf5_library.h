// What the HDF5 reader and writer share. Nothing else includes HighFive.
#pragma once

// Failures reach the user as our errors, not as HighFive's log lines.
#define HIGHFIVE_LOG_LEVEL 100
#include <highfive/highfive.hpp>
#include <mutex>

namespace fovea {

/// Held around every use of the library, which is not always built for threads. It also keeps
/// the library from printing its error stack, which is a setting of each thread.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> lock_hdf5() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // Closing a file that could not be written crashes the library, also when it does so at exit.
  [[maybe_unused]] static const herr_t leaves_files_open = H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

/// Takes no file lock: cluster file systems often have none, and we never change a file in place.
inline HighFive::FileAccessProps hdf5_access_without_locks() {
  auto access = HighFive::FileAccessProps::Empty();
  H5Pset_file_locking(access.getId(), false, true);
  return access;
}

/// Teaches the library to undo h5py's LZF compression. Call it with the lock held.
void register_lzf_filter();

}  // namespace fovea
