#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <utility>

namespace fovea {

/// The last few results of something costly, for threads that go through neighbouring samples.
template <typename Name, typename Value>
class RecentItems {
 public:
  explicit RecentItems(std::size_t most) : most_(most) {}

  /// Threads that want the same item wait for one call of `make`, and others do not wait.
  Value get(const Name& name, std::function<Value()> make) const {
    std::unique_lock lock(mutex_);
    const auto known = std::ranges::find(items_, name, &Item::first);
    const std::shared_future<Value> value =
        known != items_.end()
            ? known->second
            : items_.emplace_back(name, std::async(std::launch::deferred, std::move(make))).second;
    if (items_.size() > most_) {
      items_.pop_front();
    }
    lock.unlock();
    return value.get();
  }

 private:
  using Item = std::pair<Name, std::shared_future<Value>>;

  std::size_t most_;
  mutable std::mutex mutex_;
  mutable std::deque<Item> items_;
};

}  // namespace fovea
