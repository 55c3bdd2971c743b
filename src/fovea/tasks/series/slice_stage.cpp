#include "fovea/tasks/series/slice_stage.h"

#include <algorithm>

#include "fovea/data/study/listing/case_tables.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/train/run_config.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea::series {
namespace {

/// The slice model is nearly all of the work.
constexpr double kShareOfSlices = 0.8;

/// Those that mean the same in both stages.
std::vector<std::string> shared_option_names() {
  OptionSet shared;
  DataOptions data;
  declare_options(shared, data);
  std::vector<std::string> names = shared.names();
  names.insert(names.end(), {"root", "image-column", "label-column", "separator", "weight-column",
                             "seed", "threads", "device", "cache-mb", "resamples"});
  return names;
}

}  // namespace

void declare_options(OptionSet& options, SliceStage& stage) {
  options.heading("Where DATA is a table of labelled slices");
  options
      .add("slice-run", stage.run,
           "A run of classify on that table, whose split and folds are kept")
      .placeholder("RUN")
      .default_is("trained first, into --out with -slices after it");
  options
      .add("slice-config", stage.config, "The settings for that, as for `train classify --config`")
      .placeholder("FILE");
}

std::vector<std::string> slice_stage_words(SliceStage& stage, TrainOptions& train,
                                           const OptionSet& options) {
  if (!has_table_suffix(train.data.data)) {
    if (!stage.run.empty() || !stage.config.empty()) {
      throw InputError("--slice-run and --slice-config need the table of labelled slices as DATA");
    }
    return {};
  }
  if (!stage.run.empty()) {
    if (!is_run_folder(stage.run) || !read_run_result(stage.run)) {
      throw InputError("--slice-run: {} is no finished run", stage.run.string());
    }
    const auto folds = static_cast<int>(configured_folds(stage.run));
    if (train.data.folds.value_or(folds) != folds) {
      throw InputError("--folds: {} has {} folds", stage.run.string(), folds);
    }
    train.data.folds = folds > 0 ? std::optional(folds) : std::nullopt;
    return {};
  }
  std::vector<std::string> words = {"classify"};
  const std::vector<std::string> names = shared_option_names();
  for (const Option& option : options.all()) {
    for (const std::string& value : option.given&& std::ranges::count(names, option.name) > 0
                                        ? option.values()
                                        : std::vector<std::string>()) {
      words.push_back(option.is_switch() ? (value == "true" ? "--" : "--no-") + option.name
                                         : fmt::format("--{}={}", option.name, value));
    }
  }
  if (!stage.config.empty()) {
    words.push_back("--config=" + stage.config.string());
  }
  if (train.minutes) {
    words.push_back(fmt::format("--minutes={}", *train.minutes * kShareOfSlices));
    *train.minutes *= 1 - kShareOfSlices;
  }
  // `check` writes nothing.
  if (std::ranges::count(options.names(), "out") > 0) {
    if (train.out.empty()) {
      throw InputError("--out is missing: it also names the folder of the slice model's run");
    }
    stage.run = absolute_path(train.out).string() + "-slices";
    words.insert(words.end(),
                 {"--out=" + stage.run.string(), train.overwrite ? "--overwrite" : "--resume"});
  }
  return words;
}

}  // namespace fovea::series
