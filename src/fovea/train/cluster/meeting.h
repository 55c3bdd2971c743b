#pragma once

#include <map>
#include <memory>
#include <string>
#include <torch/csrc/distributed/c10d/Store.hpp>
#include <vector>

#include "fovea/train/cluster/children.h"
#include "fovea/train/cluster/membership.h"
#include "fovea/train/cluster/watchdog.h"
#include "fovea/train/processes.h"

namespace fovea::cluster {

/// How long to wait for a rank that is silent, and for one that is alive or yet to start.
struct Patience {
  double peer_seconds = 0;
  double wait_seconds = 0;
};

using Terms = std::map<std::string, std::string>;

/// Throws InputError with each value that is not as in `first`, which is rank 0's.
void require_same_as_first(const std::string& what, const Terms& own, const Terms& first);

/// Where the ranks find each other: c10d's key-value store, with a watchdog on it.
class Meeting {
 public:
  /// Hosts the store or connects to it.
  Meeting(Membership member, Patience patience);

  /// Starts the children, if any, and returns once every rank is there with rank 0's `terms`.
  void await_all(const Terms& terms);
  Failure fail(int status, const std::string& message);
  void leave();

  const Membership& member() const { return member_; }
  const Patience& patience() const { return patience_; }
  Watchdog& watchdog() { return *watchdog_; }
  /// A part of the store for one backend.
  c10::intrusive_ptr<c10d::Store> store_for(const std::string& purpose) const;

  std::string name_of(int rank) const;
  int local_rank() const;
  int machines() const;
  int ranks_on_this_machine() const;
  /// The ranks on this machine that are bound to the same cores, this one included.
  int ranks_on_these_cores() const;
  /// The address at which the others can reach this rank.
  std::string own_address() const;

 private:
  struct Member {
    std::string host;
    std::string cores;
    std::string address;
  };

  void connect();
  void await_keys(const std::vector<int>& ranks);

  Membership member_;
  Patience patience_;
  Children children_;
  c10::intrusive_ptr<c10d::Store> store_;
  std::unique_ptr<Watchdog> watchdog_;
  std::vector<Member> members_;
};

}  // namespace fovea::cluster
