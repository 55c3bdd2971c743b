#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea {

struct Material;

/// Keeps a run's report up to date while it trains, from a thread that only reads what the trainer
/// has written. Nothing here throws: a failure is a warning, and the run goes on.
class LiveReport {
 public:
  /// `goal` is the headline metric, and `metric_info` is as in the result. The run's config.toml
  /// must exist.
  LiveReport(Path run, const std::string& goal, const Json& findings, const Json& metric_info);
  LiveReport(const LiveReport&) = delete;
  LiveReport& operator=(const LiveReport&) = delete;
  ~LiveReport();

  /// Lets a task add what it shows of its trained model.
  void add(const std::function<void(Material&)>& make);

  /// Either writes the last report.
  void finish(const Json& result);
  void abandon(const std::exception& cause);

 private:
  void follow_run();
  void stop_following();

  void attempt(const std::function<void()>& work);

  Path run_;
  std::unique_ptr<Material> material_;
  std::mutex mutex_;
  std::condition_variable ending_;
  bool is_ending_ = false;
  std::string last_warning_;
  double seconds_beside_ = 0;
  double seconds_in_line_ = 0;
  std::thread follower_;
};

}  // namespace fovea
