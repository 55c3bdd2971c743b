#include "fovea/train/cluster/watchdog.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/base/timer.h"

namespace fovea::cluster {
namespace {

constexpr std::chrono::milliseconds kHeartbeat(200);
constexpr std::chrono::milliseconds kLastHeartbeats(10);
// Once a connection has broken, this much silence shows whose it was.
constexpr double kBlameSeconds = 3;
// The store's host stays this long for the others to read a fault.
constexpr double kLingerSeconds = 2;
// What the work gets to unwind and to finish a checkpoint that it is writing.
constexpr double kGraceSeconds = 10;
constexpr const char* kFaultKey = "fault";
constexpr const char* kTroubleKey = "trouble";

std::string beat_key(int rank) { return fmt::format("beat/{}", rank); }

// Time in which the whole job was suspended is nobody's silence.
double waking_seconds(Timer& timer) { return std::min(timer.restart(), 0.5); }

std::string fault_text(const Fault& fault) {
  return fmt::format("{} {:d} {}", fault.status, fault.is_first_lost, fault.message);
}

Fault parse_fault(const std::string& text) {
  const std::size_t space = text.find(' ');
  return {std::stoi(text), text.substr(space + 3), text.at(space + 1) == '1'};
}

}  // namespace

Watchdog::Watchdog(c10::intrusive_ptr<c10d::Store> store, Membership member, double peer_seconds,
                   Children& children)
    : store_(std::move(store)),
      member_(std::move(member)),
      peer_seconds_(peer_seconds),
      children_(children),
      peers_(member_.size) {
  peers_[member_.rank].host = host_name();
  contact_ = std::thread([this] { keep_in_touch(); });
  guard_ = std::thread([this] { guard(); });
}

Watchdog::~Watchdog() {
  contact_.join();
  guard_.join();
}

std::string Watchdog::name_of(int rank) const {
  const std::scoped_lock lock(mutex_);
  const std::string& host = peers_.at(rank).host;
  return host.empty() ? fmt::format("rank {}", rank) : fmt::format("rank {} ({})", rank, host);
}

void Watchdog::throw_if_faulty() const {
  const std::scoped_lock lock(mutex_);
  if (verdict_) {
    throw Error(verdict_->message);
  }
}

void Watchdog::blame(const std::string& trouble) {
  const std::string text = name_of(member_.rank) + " " + trouble;
  std::unique_lock lock(mutex_);
  trouble_ = text;
  changed_.wait(lock, [&] { return verdict_.has_value(); });
  throw Error(verdict_->message);
}

Fault Watchdog::fail(const Fault& own) {
  {
    const std::scoped_lock lock(mutex_);
    own_fault_ = own;
  }
  await_end();
  const std::scoped_lock lock(mutex_);
  return verdict_.value_or(own);
}

void Watchdog::leave() {
  is_leaving_ = true;
  await_end();
  throw_if_faulty();
}

void Watchdog::await_end() {
  std::unique_lock lock(mutex_);
  changed_.notify_all();
  changed_.wait(lock, [&] { return has_ended_; });
  is_handled_ = true;
  changed_.notify_all();
}

void Watchdog::keep_in_touch() {
  try {
    for (Timer timer; exchange(waking_seconds(timer));) {
      std::unique_lock lock(mutex_);
      unanswered_seconds_ = 0;
      const bool is_ending = is_leaving_ || own_fault_ || verdict_;
      changed_.wait_for(lock, is_ending ? kLastHeartbeats : kHeartbeat);
    }
  } catch (const std::exception&) {
    if (!is_leaving_) {
      lose_contact("has closed its connection: it has died or been cut off");
    }
  }
  const std::scoped_lock lock(mutex_);
  has_ended_ = true;
  changed_.notify_all();
}

// One round with the store. False once nothing is left to say or to wait for.
bool Watchdog::exchange(double seconds) {
  std::unique_lock lock(mutex_);
  const bool is_last = is_leaving_ || verdict_;
  const std::string trouble = std::exchange(trouble_, "");
  std::optional<Fault> fault = own_fault_;
  lock.unlock();

  if (!trouble.empty()) {
    store_->compareSet(kTroubleKey, "", trouble);
  }
  store_->set(beat_key(member_.rank),
              fmt::format("{} {} {:d} {}", ++beats_, collectives_.load(), is_last, host_name()));
  if (is_last) {
    // With an answer, as the process may be gone before a bare message has left.
    store_->check({kFaultKey});
    if (!member_.hosts_store()) {
      return false;
    }
    listen(seconds);
    lingered_seconds_ += seconds;
    lock.lock();
    return lingered_seconds_ < (verdict_ ? kLingerSeconds : peer_seconds_) &&
           !std::ranges::all_of(peers_, [](const Peer& peer) { return peer.has_left; });
  }

  listen(seconds);
  fault = fault ? fault : find_fault(seconds);
  if (fault) {
    store_->compareSet(kFaultKey, "", fault_text(*fault));
  }
  if (store_->check({kFaultKey})) {
    const Fault first = parse_fault(store_->get_to_str(kFaultKey));
    lock.lock();
    verdict_ = verdict_.value_or(first);
    changed_.notify_all();
  }
  return true;
}

void Watchdog::listen(double seconds) {
  std::vector<int> ranks;
  std::vector<std::string> keys;
  for (int rank = 0; rank < (member_.rank == 0 ? member_.size : 1); ++rank) {
    // Only this thread writes the beats.
    if (!peers_[rank].beat.empty() || store_->check({beat_key(rank)})) {
      ranks.push_back(rank);
      keys.push_back(beat_key(rank));
    }
  }
  if (keys.empty()) {
    return;
  }
  const std::vector<std::vector<std::uint8_t>> beats = store_->multiGet(keys);
  const std::scoped_lock lock(mutex_);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    Peer& peer = peers_[ranks[index]];
    const std::string beat(beats[index].begin(), beats[index].end());
    const std::vector<std::string> words = split(beat, ' ');
    peer.silent_seconds = beat == peer.beat ? peer.silent_seconds + seconds : 0;
    peer.beat = beat;
    peer.collectives = std::stoll(words.at(1));
    peer.has_left = peer.has_left || words.at(2) == "1";
    peer.host = words.at(3);
  }
}

std::optional<Fault> Watchdog::find_fault(double seconds) {
  if (const std::optional<Children::Death> death = children_.find_death()) {
    Fault fault{.message = name_of(death->rank) + " " + death->cause};
    const std::scoped_lock lock(mutex_);
    peers_[death->rank].has_left = true;
    return fault;
  }
  const bool is_troubled = store_->check({kTroubleKey});
  troubled_seconds_ += is_troubled ? seconds : 0;
  const double limit = is_troubled ? std::min(peer_seconds_, kBlameSeconds) : peer_seconds_;
  for (int rank = 0; rank < member_.size; ++rank) {
    if (!peers_[rank].has_left && peers_[rank].silent_seconds > limit) {
      return Fault{.message = fmt::format("{} has been silent for {:g} s: it has died, is "
                                          "suspended or has been cut off",
                                          name_of(rank), limit),
                   .is_first_lost = rank == 0};
    }
  }
  if (member_.rank == 0 && troubled_seconds_ > limit + 1) {
    return stall_fault(store_->get_to_str(kTroubleKey));
  }
  return std::nullopt;
}

// Every rank is alive, so the one that is behind is stuck, or a link between two is down.
Fault Watchdog::stall_fault(const std::string& trouble) const {
  const auto [last, first] = std::ranges::minmax_element(peers_, {}, &Peer::collectives);
  if (last->collectives == first->collectives) {
    return {.message = trouble};
  }
  return {.message = fmt::format("{} is alive but has fallen behind: {}",
                                 name_of(static_cast<int>(last - peers_.begin())), trouble)};
}

void Watchdog::lose_contact(const std::string& cause) {
  const std::string keeper = member_.agent_hosts ? "the launcher of " + name_of(0) : name_of(0);
  const Fault lost{
      .message = fmt::format("{} has lost {} at {}:{}, which {}", name_of(member_.rank), keeper,
                             member_.host, member_.port, cause),
      .is_first_lost = true};
  const std::scoped_lock lock(mutex_);
  if (!verdict_) {
    verdict_ = own_fault_.value_or(lost);
    verdict_->is_first_lost = true;
  }
  has_ended_ = true;
  changed_.notify_all();
}

// A thread of its own, as keep_in_touch() and the work may both be stuck on the network.
void Watchdog::guard() {
  double faulty_seconds = 0;
  std::unique_lock lock(mutex_);
  for (Timer timer; !changed_.wait_for(lock, kHeartbeat, [&] { return is_handled_; });) {
    const double seconds = waking_seconds(timer);
    unanswered_seconds_ += seconds;
    faulty_seconds += verdict_ ? seconds : 0;
    if (faulty_seconds > kGraceSeconds) {
      const Fault fault = *verdict_;
      lock.unlock();
      log_from_any_rank("error: " + fault.message);
      children_.end(0);
      std::_Exit(fault.status);
    }
    if (!has_ended_ && unanswered_seconds_ > peer_seconds_) {
      lock.unlock();
      lose_contact(fmt::format("has not answered for {:g} s: it is suspended, or the link is down",
                               peer_seconds_));
      lock.lock();
    }
  }
}

}  // namespace fovea::cluster
