#include "fovea/workflow/train/methods.h"

#include <algorithm>

#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/counts.h"
#include "fovea/report/charts/markup.h"

namespace fovea {
namespace {

std::string data_methods(const Study& study) {
  const Indices all = study.all();
  return fmt::format(
      "The data were {} in {} ({}).", counted(std::ssize(all), "case"),
      counted(static_cast<std::int64_t>(group_count(study, all)), "independent group"),
      study.grouped_by.empty() ? "no patients were named, so only duplicates were grouped"
                               : "by " + study.grouped_by + ", and by duplicates");
}

std::string split_methods(const Job& job, const PreparedRun& run) {
  const auto size_of = [&](Subset subset) { return run.whole.indices(subset).size(); };
  std::string text;
  if (job.data.folds) {
    text = fmt::format(
        "Performance was estimated by {}-fold cross-validation on {} cases, with the predictions "
        "of all folds pooled",
        *job.data.folds, run.scored().size());
  } else if (size_of(Subset::val) > 0) {
    text = fmt::format("Of these, {} served for training and {} for validation",
                       size_of(Subset::train), size_of(Subset::val));
  } else {
    text = fmt::format("Of these, {} served for training and none for validation",
                       size_of(Subset::train));
  }
  if (size_of(Subset::test) > 0) {
    text += fmt::format(", and {} were held out and tested once, after training",
                        size_of(Subset::test));
  }
  return text + (job.data.keep_leaks ? ". Groups that crossed a given split were kept."
                                     : ". No group was on two sides of a split.");
}

std::string training_methods(const TrainSettings& settings) {
  if (!takes_steps(settings)) {
    return "";
  }
  return fmt::format(
      "The network was trained for {} in batches of {} (optimiser {}, learning rate {:g}, schedule "
      "{}), and its weights were {}.",
      settings.steps ? counted(*settings.steps, "step") : counted(settings.epochs, "epoch"),
      settings.batch_size, settings.optimizer.name, settings.optimizer.lr, settings.schedule.name,
      chooses_on_validation(settings) ? "chosen on the validation data" : "those at the end");
}

std::string scoring_methods(const Job& job) {
  if (job.scoring.resamples == 0) {
    return "";
  }
  return fmt::format("The 95 % intervals come from {} of whole groups.",
                     counted(job.scoring.resamples, "bootstrap resample"));
}

}  // namespace

Section methods_section(const Job& job, const TrainSettings& settings, const PreparedRun& run,
                        const std::string& of_model) {
  std::vector<std::string> sentences = {
      data_methods(run.study),
      split_methods(job, run),
      of_model,
      training_methods(settings),
      scoring_methods(job),
      fmt::format("The software was Fovea {}, with the seed {}.", fovea_version(), job.seed)};
  std::erase(sentences, "");
  return {.title = "Methods", .note = join(sentences, " ")};
}

}  // namespace fovea
