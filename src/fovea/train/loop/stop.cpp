#include "fovea/train/loop/stop.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"

namespace fovea {

void throw_if_stop_requested() {
  const int own = StopSignals::requested();
  const std::vector<std::string> signals = from_each_process(own != 0 ? std::to_string(own) : "");
  for (int rank = 0; rank < std::ssize(signals); ++rank) {
    if (!signals[rank].empty()) {
      const int signal = std::stoi(signals[rank]);
      throw Stopped(signal, stop_text(signal, rank));
    }
  }
}

Pause agree_on_pause(bool wants_to_save) {
  const Pause own{.stops = StopSignals::requested() != 0, .saves = wants_to_save};
  if (process_group() == nullptr) {
    return own;
  }
  const at::Tensor votes = at::tensor({own.stops ? 1 : 0, own.saves && is_first_process() ? 1 : 0});
  process_group()->sum(votes);
  return {.stops = votes[0].item<bool>(), .saves = votes[1].item<bool>()};
}

std::string stop_text(int signal, int rank) {
  const ProcessGroup* group = process_group();
  return fmt::format("stopped by signal {}{}", signal,
                     group != nullptr ? " to " + group->name_of(rank) : "");
}

}  // namespace fovea
