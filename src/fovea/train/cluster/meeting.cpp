#include "fovea/train/cluster/meeting.h"

#include <c10/util/Logging.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <utility>

#include "fovea/base/environment.h"
#include "fovea/base/error.h"
#include "fovea/base/json/json.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/base/timer.h"
#include "fovea/train/cluster/addresses.h"

namespace fovea::cluster {
namespace {

constexpr double kSecondsBetweenReminders = 10;

std::string member_key(int rank) { return fmt::format("member/{}", rank); }

std::chrono::milliseconds as_milliseconds(double seconds) {
  return std::chrono::milliseconds(std::llround(1000 * seconds));
}

// c10d warns with a stack trace of each lost connection, for which we have a message of our own.
void quieten_c10d() {
#ifndef C10_USE_GLOG
  if (!environment_text("TORCH_CPP_LOG_LEVEL")) {
    FLAGS_caffe2_log_level = c10::GLOG_ERROR;
  }
#endif
}

}  // namespace

void require_same_as_first(const std::string& what, const Terms& own, const Terms& first) {
  Terms either = own;
  either.insert(first.begin(), first.end());
  const auto value_in = [](const Terms& terms, const std::string& name) {
    return terms.contains(name) && !terms.at(name).empty() ? terms.at(name) : "(none)";
  };
  std::vector<std::string> differences;
  for (const auto& [name, ignored] : either) {
    if (value_in(own, name) != value_in(first, name)) {
      differences.push_back(fmt::format("\n  {}: {} here, {} at rank 0", name, value_in(own, name),
                                        value_in(first, name)));
    }
  }
  if (!differences.empty()) {
    throw InputError("its {} differ from rank 0's:{}", what, join_first(differences, 10));
  }
}

Meeting::Meeting(Membership member, Patience patience)
    : member_(std::move(member)), patience_(patience) {
  quieten_c10d();
  if (member_.launch == Launch::child) {
    tie_to_parent(true);
  }
  try {
    connect();
  } catch (const std::exception& failure) {
    const std::string cause = split(failure.what(), '\n').front();
    if (member_.hosts_store()) {
      throw Error("rank 0 cannot listen at {}:{}: {}", member_.host, member_.port, cause);
    }
    throw Error("rank {} ({}) cannot reach rank 0 at {}:{} (--wait-timeout is {:g} s): {}",
                member_.rank, host_name(), member_.host, member_.port, patience_.wait_seconds,
                cause);
  }
  if (member_.launch == Launch::child) {
    tie_to_parent(false);
  }
}

void Meeting::connect() {
  c10d::TCPStoreOptions options;
  options.isServer = member_.hosts_store();
  options.waitWorkers = false;
  options.timeout = as_milliseconds(patience_.wait_seconds);
  if (options.isServer && is_loopback(member_.host)) {
    // Left to itself, the store listens on every interface.
    const Listener listener = listen_on_loopback(member_.host, member_.port);
    options.masterListenFd = listener.descriptor;
    member_.port = listener.port;
  }
  options.port = static_cast<std::uint16_t>(member_.port);
  const auto whole = c10::make_intrusive<c10d::TCPStore>(member_.host, options);

  std::string prefix = "fovea/" + environment_text("TORCHELASTIC_RESTART_COUNT").value_or("0");
  const std::int64_t visit = whole->add(fmt::format("{}/visits/{}", prefix, member_.rank), 1);
  if (member_.agent_hosts) {
    // A script under torchrun may run one command after another.
    prefix += fmt::format("/{}", visit);
  } else if (visit > 1) {
    throw Error("another process has this rank already");
  }
  store_ = c10::make_intrusive<c10d::PrefixStore>(prefix, whole);
  options.isServer = false;
  options.masterListenFd.reset();
  watchdog_ = std::make_unique<Watchdog>(
      c10::make_intrusive<c10d::PrefixStore>(
          prefix, c10::make_intrusive<c10d::TCPStore>(member_.host, options)),
      member_, patience_.peer_seconds, children_);
}

void Meeting::await_all(const Terms& terms) {
  if (member_.launch == Launch::parent) {
    children_.start(member_);
  }
  std::vector<int> ranks(member_.size);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<std::string> keys(ranks.size());
  std::ranges::transform(ranks, keys.begin(), member_key);
  try {
    // Before joining, so that nobody goes on to connect to a rank that will leave.
    if (member_.rank > 0) {
      await_keys({0});
      require_same_as_first("arguments", terms, Json::parse(store_->get(keys[0])).at("terms"));
    }
    store_->set(member_key(member_.rank), json_text({{"host", host_name()},
                                                     {"cores", allowed_cores_text()},
                                                     {"address", own_address_toward(member_.host)},
                                                     {"terms", terms}}));
    await_keys(ranks);
    for (const std::vector<std::uint8_t>& text : store_->multiGet(keys)) {
      const Json member = Json::parse(text);
      members_.push_back({member.at("host"), member.at("cores"), member.at("address")});
    }
  } catch (const c10::Error& failure) {
    watchdog_->blame(fmt::format("has lost the store: {}", failure.what_without_backtrace()));
  }
}

void Meeting::await_keys(const std::vector<int>& ranks) {
  std::vector<int> absent = ranks;
  Timer since_reminder;
  for (const Timer timer;;) {
    std::erase_if(absent, [&](int rank) { return store_->check({member_key(rank)}); });
    if (absent.empty()) {
      return;
    }
    watchdog_->throw_if_faulty();
    std::vector<std::string> names(absent.size());
    std::ranges::transform(absent, names.begin(), [&](int rank) { return name_of(rank); });
    if (timer.seconds() > patience_.wait_seconds) {
      throw Error("{} did not join at {}:{} within {:g} s (--wait-timeout)", join_first(names, 8),
                  member_.host, member_.port, patience_.wait_seconds);
    }
    if (since_reminder.seconds() > kSecondsBetweenReminders) {
      since_reminder.restart();
      log_info("waiting for " + join_first(names, 8));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(timer.seconds() < 2 ? 10 : 200));
  }
}

Failure Meeting::fail(int status, const std::string& message) {
  // The message of a stop names the rank that was signalled.
  const bool is_stop = status > 128;
  const Fault fault = watchdog_->fail(
      {status, is_stop ? message : watchdog_->name_of(member_.rank) + ": " + message});
  children_.end(1);
  return {.status = fault.status,
          .message = fault.message,
          .is_shown = member_.launch != Launch::child || fault.is_first_lost,
          .is_first = member_.rank == 0};
}

void Meeting::leave() {
  watchdog_->leave();
  children_.end(patience_.peer_seconds);
}

c10::intrusive_ptr<c10d::Store> Meeting::store_for(const std::string& purpose) const {
  return c10::make_intrusive<c10d::PrefixStore>(purpose, store_);
}

std::string Meeting::name_of(int rank) const {
  return members_.empty() ? fmt::format("rank {}", rank)
                          : fmt::format("rank {} ({})", rank, members_.at(rank).host);
}

int Meeting::local_rank() const {
  return member_.local_rank.value_or(
      static_cast<int>(std::ranges::count(members_.begin(), members_.begin() + member_.rank,
                                          members_[member_.rank].host, &Member::host)));
}

int Meeting::machines() const {
  std::set<std::string> hosts;
  for (const Member& member : members_) {
    hosts.insert(member.host);
  }
  return static_cast<int>(hosts.size());
}

int Meeting::ranks_on_this_machine() const {
  return static_cast<int>(std::ranges::count(members_, members_[member_.rank].host, &Member::host));
}

int Meeting::ranks_on_these_cores() const {
  const Member& own = members_[member_.rank];
  return static_cast<int>(std::ranges::count_if(members_, [&](const Member& member) {
    return member.host == own.host && member.cores == own.cores;
  }));
}

std::string Meeting::own_address() const {
  // On Debian a machine's own name stands for a loopback address, which no other can reach.
  const std::string& own = members_[member_.rank].address;
  const auto remote = std::ranges::find_if(
      members_, [](const Member& member) { return !is_loopback(member.address); });
  return is_loopback(own) && remote != members_.end() ? own_address_toward(remote->address) : own;
}

}  // namespace fovea::cluster
