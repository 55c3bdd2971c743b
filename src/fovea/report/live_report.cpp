#include "fovea/report/live_report.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/timer.h"
#include "fovea/report/report_files.h"

namespace fovea {
namespace {

constexpr double kShortestPauseSeconds = 3;
// However long the tables grow, updates take at most this share of one core.
constexpr double kLargestProcessorShare = 0.004;

double thread_processor_seconds() {
  std::timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + (1e-9 * static_cast<double>(used.tv_nsec));
}

}  // namespace

LiveReport::LiveReport(Path run, const std::string& goal, const Json& findings,
                       const Json& metric_info)
    : run_(std::move(run)), material_(std::make_unique<Material>()) {
  const Timer timer;
  attempt([&] {
    follower_ = std::thread([this, goal, findings, metric_info] {
      attempt([&] {
        // It describes the model that the run had before it was made longer.
        std::filesystem::remove(material_path(run_));
        write_run_start(run_, goal, findings, metric_info);
      });
      follow_run();
    });
  });
  seconds_in_line_ += timer.seconds();
}

LiveReport::~LiveReport() { stop_following(); }

void LiveReport::follow_run() {
  for (bool goes_on = true; goes_on;) {
    attempt([&] { update_report(run_, RunNews{}); });
    const double cost = thread_processor_seconds() - seconds_beside_;
    seconds_beside_ += cost;
    const std::chrono::duration<double> pause(
        std::max(kShortestPauseSeconds, cost / kLargestProcessorShare));
    std::unique_lock lock(mutex_);
    goes_on = !ending_.wait_for(lock, pause, [&] { return is_ending_; });
  }
}

void LiveReport::stop_following() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  ending_.notify_one();
  if (follower_.joinable()) {
    follower_.join();
  }
}

void LiveReport::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& failure) {
    // LibTorch's messages go on with a backtrace.
    const std::string_view message = failure.what();
    const std::string cause(message.substr(0, message.find('\n')));
    const std::scoped_lock lock(mutex_);
    if (std::exchange(last_warning_, cause) != cause) {
      log_warning("the report is incomplete, which does not affect the run: " + cause);
    }
  }
}

void LiveReport::add(const std::function<void(Material&)>& make) {
  const Timer timer;
  attempt([&] { make(*material_); });
  seconds_in_line_ += timer.seconds();
}

void LiveReport::finish(const Json& result) {
  const Timer timer;
  stop_following();
  attempt([&] { write_material(run_, *material_); });
  attempt([&] {
    update_report(run_, RunNews{.stage = RunStage::finished, .result = result});
    log_info(fmt::format(
        "report: {} (it held up the run for {:.2f} s, and took {:.2f} s of one core beside it)",
        report_path(run_).string(), seconds_in_line_ + timer.seconds(), seconds_beside_));
  });
}

void LiveReport::abandon(const std::exception& cause) {
  stop_following();
  const bool is_stop = dynamic_cast<const Stopped*>(&cause) != nullptr;
  attempt([&] {
    update_report(run_, RunNews{is_stop ? RunStage::stopped : RunStage::failed, cause.what()});
  });
}

}  // namespace fovea
