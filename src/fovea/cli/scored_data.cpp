#include "fovea/cli/scored_data.h"

#include "fovea/base/options/config_file.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {

void declare_scored_data_options(OptionSet& options, Job& job, std::string& subset,
                                 const char* subset_help) {
  options.heading("Data");
  options.add("subset", subset, subset_help)
      .choices({"val", "test", "train", "all"})
      .default_is("of data with a split: test, else val")
      .transient()
      .common();
  declare_reading_options(options, job.data);
  declare_case_options(options, job.data);
}

void read_as_in_training(const Path& run, const ChosenTask& task, Job& job) {
  const Path config = owning_run(run) / "config.toml";
  configured_format(config);
  OptionSet stored;
  task.kind->declare(Command::train, stored);
  declare_options(stored, job.data);
  declare_options(stored, job.scoring);
  stored.add("seed", job.seed, "");
  apply_config(config, stored, every_option_name(task.entry));
  follow_moved_run(config, stored);
  job.data.keep_leaks = job.data.keep_leaks || configured_format(config) == 1;
  job.reads_like_its_run = true;
}

void declare_truth_options(OptionSet& options, Job& job, TruthOptions& truth) {
  declare_scored_data_options(options, job, truth.subset, "Score that part of TRUTH");
  options.add("partial", truth.partial, "Score just the samples that have a prediction").common();
  options.add("seed", job.seed, "Seeds the bootstrap").range(0, 9e15);
}

}  // namespace fovea
