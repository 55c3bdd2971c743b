#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <torch/csrc/distributed/c10d/Store.hpp>
#include <vector>

#include "fovea/train/cluster/children.h"
#include "fovea/train/cluster/membership.h"

namespace fovea::cluster {

/// What ends a group. The first that reaches the store holds for every rank.
struct Fault {
  int status = 1;
  std::string message;
  /// Rank 0 cannot be relied on to print it.
  bool is_first_lost = false;
};

/// Finds out, beside the work, that a rank has failed, died or been cut off, and which one.
/// Each rank writes a heartbeat to the store; rank 0 watches all, and the others watch rank 0.
/// If the work has not reacted to a fault within seconds, this ends the process.
class Watchdog {
 public:
  /// `store` is for this alone, as a call on it blocks while the link is down.
  Watchdog(c10::intrusive_ptr<c10d::Store> store, Membership member, double peer_seconds,
           Children& children);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  /// Only after leave().
  ~Watchdog();

  /// "rank 2 (node07)", with the host once it is known.
  std::string name_of(int rank) const;
  /// Lets rank 0 tell which rank the others are waiting for.
  void count_collective() { ++collectives_; }
  void throw_if_faulty() const;
  /// For a collective that failed or stalled: throws once it is known whose fault that is.
  [[noreturn]] void blame(const std::string& trouble);

  /// Gives the group's fault, which is `own` unless another came first, once the others have it.
  Fault fail(const Fault& own);
  void leave();

 private:
  struct Peer {
    std::string host;
    std::string beat;
    std::int64_t collectives = 0;
    double silent_seconds = 0;
    bool has_left = false;
  };

  void keep_in_touch();
  bool exchange(double seconds);
  void listen(double seconds);
  std::optional<Fault> find_fault(double seconds);
  Fault stall_fault(const std::string& trouble) const;
  void guard();
  void lose_contact(const std::string& cause);
  void await_end();

  c10::intrusive_ptr<c10d::Store> store_;
  Membership member_;
  double peer_seconds_;
  Children& children_;
  std::atomic<std::int64_t> collectives_ = 0;
  std::atomic<bool> is_leaving_ = false;
  std::int64_t beats_ = 0;
  double troubled_seconds_ = 0;
  double lingered_seconds_ = 0;

  /// Guards what follows. It is never held across a call on the store.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Peer> peers_;
  std::string trouble_;
  std::optional<Fault> own_fault_;
  std::optional<Fault> verdict_;
  double unanswered_seconds_ = 0;
  bool has_ended_ = false;
  bool is_handled_ = false;

  std::thread contact_;
  std::thread guard_;
};

}  // namespace fovea::cluster
