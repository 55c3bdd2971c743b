#include "fovea/base/log/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fovea/base/log/log.h"
#include "fovea/base/log/quiet.h"
#include "fovea/base/text/text.h"

namespace fovea {

Progress::Progress(std::string label, std::int64_t total)
    : label_(std::move(label)), total_(total) {}

Progress::~Progress() {
  if (last_drawn_ > 0) {
    clear_status();
  }
}

void Progress::advance(std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  done_ += count;
  const double now = timer_.seconds();
  if (now - last_drawn_ < (log_is_terminal() ? 0.2 : 10.0) || done_ <= 0 || Quiet::is_on()) {
    return;
  }
  last_drawn_ = now;
  if (total_ <= 0) {
    log_status(fmt::format("{} {}", label_, done_));
    return;
  }
  constexpr std::size_t cells = 24;
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
  const std::string bar(static_cast<std::size_t>(share * cells), '#');
  log_status(fmt::format("{} [{:<{}}] {}/{}  {} left", label_, bar, cells, done_, total_,
                         format_duration(now * (1 - share) / share)));
}

}  // namespace fovea
