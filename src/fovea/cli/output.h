#pragma once

#include <string>

#include "fovea/base/options/options.h"

namespace fovea {

/// What a command writes: the flag that names it, and `--overwrite`.
class Output {
 public:
  Output(OptionSet& options, const std::string& placeholder, const std::string& help,
         const std::string& flag = "out");
  // The options refer to its fields.
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  const Path& path() const { return path_; }
  bool overwrites() const { return overwrite_; }

  /// For a file: require_new_output() and require_writable_output().
  void require_new() const;

 private:
  Path path_;
  bool overwrite_ = false;
};

/// Refuses an output that exists, unless it is an empty folder or `overwrite` is set.
/// A pipe, a device or a run's record is always refused.
void require_new_output(const Path& out, bool overwrite);
/// For the process that will write. Without `overwrite`, a file that another writes meanwhile
/// stays.
void require_writable_output(const Path& out, bool overwrite);
/// Not even `--overwrite` lets a command write over what it reads.
void require_other_file(const Path& out, const Path& input);

}  // namespace fovea
