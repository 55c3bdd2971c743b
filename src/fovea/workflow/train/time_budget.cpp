#include "fovea/workflow/train/time_budget.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/train/loop/epoch_plan.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/batch_room.h"
#include "fovea/train/trainer.h"

namespace fovea {
namespace {

// Shares of the budget. A shared machine drifts within seconds, so the steps get a fair sample.
constexpr double kShareForTimingSteps = 0.03;
constexpr double kShareForTimingScores = 0.002;
constexpr double kLongestTimingSeconds = 60;
/// The first steps also get their memory from the system.
constexpr std::int64_t kUntimedSteps = 2;
constexpr double kSavingSecondsPerByte = 1.6e-9;
constexpr double kReportSeconds = 0.5;
/// A report predicts a few cases again.
constexpr std::int64_t kIllustratedCases = 3;

class FirstSamples : public Dataset {
 public:
  FirstSamples(const Dataset& all, std::int64_t count) : all_(all), count_(count) {}

  std::int64_t size() const override { return count_; }
  Fields get(const Draw& draw) const override { return all_.get(draw); }
  Fields collate(const std::vector<Fields>& samples) const override {
    return all_.collate(samples);
  }

 private:
  const Dataset& all_;
  std::int64_t count_;
};

double seconds_per_step(Task& task, TrainSettings settings, const Machine& machine, double limit) {
  struct Enough {};
  settings.steps = settings.validate_every = settings.log_every = std::int64_t{1} << 40;
  Trainer trainer(task, settings, machine);
  Timer timer;
  double seconds = 0;
  trainer.hooks().on_step = [&](const StepEvent& event) {
    if (event.step <= kUntimedSteps) {
      timer.restart();
    } else if (holds_at_first_process(timer.seconds() > limit)) {
      seconds = timer.seconds() / static_cast<double>(event.step - kUntimedSteps);
      throw Enough();
    }
  };
  try {
    trainer.fit();
  } catch (const Enough&) {
    return seconds;
  }
  throw Error("the steps that were to be timed ended by themselves");
}

/// What `work` would take for `count` things, from doing it for more and more of them.
double seconds_for_all(std::int64_t count, double limit,
                       const std::function<void(std::int64_t some)>& work) {
  for (std::int64_t some = 1; count > 0; some = std::min(4 * some, count)) {
    const Timer timer;
    work(some);
    if (some == count || holds_at_first_process(timer.seconds() > limit)) {
      return timer.seconds() * static_cast<double>(count) / static_cast<double>(some);
    }
  }
  return 0;
}

double seconds_per_epoch_end(Task& task, const TrainSettings& settings, const Machine& machine,
                             double limit) {
  const Dataset* data = task.validation_data();
  const double validation =
      seconds_for_all(data != nullptr ? data->size() : 0, limit, [&](std::int64_t some) {
        evaluate(task, FirstSamples(*data, some), machine,
                 task.validation_batch_size(settings.batch_size));
      });
  double bytes = 0;
  for (const auto& [name, tensor] : state_of(task.network())) {
    bytes += static_cast<double>(tensor.nbytes());
  }
  return (validation * (settings.ema > 0 ? 2 : 1) / static_cast<double>(settings.validate_every)) +
         (bytes * kSavingSecondsPerByte);
}

double pixels_of(const Study& study, std::int64_t index) {
  const ImageFacts& facts = study[index].facts();
  return std::max(1.0, static_cast<double>(facts.frames * facts.height * facts.width));
}

double mean_pixels(const Study& study, const Indices& cases) {
  double sum = 0;
  for (const std::int64_t index : cases) {
    sum += pixels_of(study, index);
  }
  return sum / static_cast<double>(cases.size());
}

/// The middle one of each of `count` ranges of sizes.
Indices typical_cases(const Study& study, Indices cases, std::int64_t count) {
  std::ranges::stable_sort(cases, {}, [&](std::int64_t index) { return pixels_of(study, index); });
  Indices typical;
  for (std::int64_t range = 0; range < count; ++range) {
    typical.push_back(cases[((2 * range) + 1) * std::ssize(cases) / (2 * count)]);
  }
  std::ranges::sort(typical);
  return typical;
}

double seconds_to_score(TaskKind& kind, Job job, Task& task, const PreparedRun& run, double limit) {
  job.models = {model_file_of(task)};
  const std::unique_ptr<Model> model = kind.load(job);
  const auto seconds_for = [&](const Indices& cases, Purpose purpose) {
    double ratio = 1;
    const double seconds = seconds_for_all(std::ssize(cases), limit, [&](std::int64_t some) {
      const Indices timed = typical_cases(run.study, cases, some);
      ratio = mean_pixels(run.study, cases) / mean_pixels(run.study, timed);
      const std::unique_ptr<Scorer> scorer =
          is_first_process() ? kind.scorer(job, run.study) : nullptr;
      model->predict(run.study, timed, purpose, [&](std::int64_t index, const Fields& predicted) {
        if (scorer != nullptr) {
          scorer->add(index, predicted);
        }
      });
    });
    // A few large scans may cost more than all the others.
    return seconds * std::max(ratio, 1.0);
  };
  const Indices scored = run.scored();
  const double headline =
      seconds_for(scored, job.data.folds ? Purpose::out_of_fold : Purpose::validation);
  const double pictures =
      headline * kIllustratedCases / std::max(kIllustratedCases, std::ssize(scored));
  const double test = seconds_for(run.whole.indices(Subset::test), Purpose::test);
  return headline + pictures + (test * static_cast<double>(run.parts.size())) + kReportSeconds;
}

}  // namespace

std::int64_t steps_within_budget(TaskKind& kind, const Job& job, const TrainSettings& settings,
                                 const Machine& machine, const PreparedRun& run,
                                 const Timer& since_start) {
  const double budget = 60 * job.minutes.value();
  const auto share = [&](double part) { return std::min(part * budget, kLongestTimingSeconds); };
  const auto fits = static_cast<double>(run.parts.size());
  const Timer setting_up;
  const RunPart& part = run.parts.front();
  const Fit fit = run.fit_of(part);
  const std::unique_ptr<Task> task = make_part_task(kind, job, settings, fit, part.name);
  require_room_to_train(*task, settings, machine);
  task->prepare_data();
  const double other_set_ups = setting_up.seconds() * (fits - 1);

  mute_log(true);
  auto unmute = c10::make_scope_exit([] { mute_log(!is_first_process()); });
  const double step = seconds_per_step(*task, settings, machine, share(kShareForTimingSteps));
  const double epoch_end =
      seconds_per_epoch_end(*task, settings, machine, share(kShareForTimingScores));
  const double scoring = seconds_to_score(kind, job, *task, run, share(kShareForTimingScores));
  const EpochPlan epoch(task->epoch_order(0, Key(0)), 0, Key(0), settings.batch_size,
                        settings.drop_last);
  // The last epoch ends with a validation however short it is, and on average it is half as long.
  const double left =
      ((budget - since_start.seconds() - other_set_ups - scoring) / fits) - (epoch_end / 2);
  const double fitting = left / (step + (epoch_end / static_cast<double>(epoch.batches())));
  const std::int64_t steps = *parse_integer(
      from_first_process(std::to_string(std::llround(std::clamp(fitting, 1.0, 1e9)))));
  mute_log(!is_first_process());
  if (fitting < 1) {
    log_warning(fmt::format("--minutes {} leaves no time to train: reading and scoring take {}",
                            *job.minutes, format_duration(since_start.seconds() + scoring)));
  }
  log_info(fmt::format("a step takes {:.0f} ms, so --minutes {} comes to --steps {}", 1000 * step,
                       *job.minutes, steps));
  return steps;
}

}  // namespace fovea
