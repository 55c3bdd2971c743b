#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "fovea/train/cluster/membership.h"

namespace fovea::cluster {

/// The further ranks of `--processes N`: copies of this program, with its arguments.
class Children {
 public:
  /// Starts ranks 1 and up, which meet this process where `parent` says.
  void start(const Membership& parent);

  struct Death {
    int rank = 0;
    /// "was killed by signal 9".
    std::string cause;
  };
  /// A child that has ended without success since the last call.
  std::optional<Death> find_death();

  /// Gives them some time to exit, kills those that have not, and collects them all.
  void end(double seconds);

 private:
  std::mutex mutex_;
  std::map<int, pid_t> living_;
};

/// While on, a child dies with its parent: before it has joined, nothing else would tell it.
void tie_to_parent(bool on);

}  // namespace fovea::cluster
