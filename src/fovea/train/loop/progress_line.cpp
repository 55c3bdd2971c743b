#include "fovea/train/loop/progress_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/train/device/gpu_facts.h"

namespace fovea {

ProgressLine::~ProgressLine() { clear_status(); }

void ProgressLine::show(const StepEvent& event) {
  if (event.skipped == SkipCause::none) {
    loss_.add(event.loss["loss"]);
    for (const auto& [name, value] : event.running) {
      running_[name].add(value);
    }
  }
  samples_.add(static_cast<double>(event.samples));
  seconds_.add(event.seconds);
  waiting_.add(event.waiting_seconds);

  const bool is_logged = event.step % pipe_interval_ == 0;
  if (!log_is_terminal()) {
    if (is_logged) {
      log_info(text(event));
    }
    return;
  }
  if (is_logged) {
    log_to_file(text(event));
  }
  if (since_drawn_.seconds() > 0.1) {
    since_drawn_.restart();
    log_status(text(event));
  }
}

std::string ProgressLine::text(const StepEvent& event) const {
  Metrics figures = {{"loss", loss_.value()}};
  for (const Meters* meters : {&running_, shown_}) {
    if (meters != nullptr) {
      for (const auto& [name, meter] : *meters) {
        figures.set(name, meter.mean());
      }
    }
  }
  const bool trains = event.epoch > 0;
  const auto steps_left =
      static_cast<double>(std::max<std::int64_t>(0, event.total_steps - event.step));
  return fmt::format(
      "{} {}/{}  {}{}  {:.1f} samples/s  {:.0f} ms/step  {:.0f} ms data  {} left  {:.0f} MB{}",
      trains ? "step" : "validation", event.step, event.total_steps, to_text(figures),
      trains ? fmt::format("  lr {:.2e}", event.lr) : "", samples_.mean() / seconds_.mean(),
      1000 * seconds_.mean(), 1000 * waiting_.mean(),
      format_duration(steps_left * seconds_.overall_mean()), peak_memory_mb(),
      device_.is_cpu() ? "" : fmt::format("  {:.0f} MB on the GPU", peak_reserved_mb(device_)));
}

void log_epoch(const EpochRecord& record, bool is_best, double seconds) {
  std::string line = fmt::format("epoch {}  train: {}", record.epoch, to_text(record.train));
  if (!record.validation.empty()) {
    line += "  val: " + to_text(record.validation);
  }
  if (!record.ema_validation.empty()) {
    line += "  ema: " + to_text(record.ema_validation);
  }
  log_info(fmt::format("{}  {}{}", line, format_duration(seconds), is_best ? "  (best)" : ""));
}

}  // namespace fovea
