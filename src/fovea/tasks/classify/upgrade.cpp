#include "fovea/tasks/classify/upgrade.h"

#include <algorithm>
#include <set>

#include "fovea/base/files/checksum.h"
#include "fovea/base/options/config_file.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/training.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea::classify {
namespace {

/// Only the run that a model lies in, or in one of whose folds, can tell.
bool run_had_pool(const Path& model) {
  const Path run = owning_run(absolute_path(model).parent_path());
  return !run.empty() &&
         std::ranges::count(read_config(run / "config.toml"), "pool", &ConfigEntry::key) > 0;
}

/// Only then did the cases of `--val` get their mark.
bool validation_names_clash(const Study& study) {
  std::set<std::string> names;
  for (const Case& listed : study.cases) {
    names.insert(listed.name);
  }
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name.starts_with(kValidationMark) && names.contains(without_validation_mark(name));
  });
}

}  // namespace

bool is_format_1(const ModelInfo& info) { return !info.preprocessing.contains("frames"); }

void upgrade_format_1_spec(ModelSpec& spec, const Path& source) {
  spec.images.frames = "first";
  spec.learnt_from_pool = !spec.table.columns.empty() && run_had_pool(source);
  if (spec.architecture.multi_label) {
    keep_format_1_weights(spec.scoring, spec.classes);
  }
}

void keep_format_1_weights(ScoreOptions& scoring, const std::vector<std::string>& classes) {
  std::vector<std::string>& weights = scoring.class_weights;
  if (std::ranges::count(classes, "any") > 0 && !are_head_ct_labels(classes) &&
      std::ranges::count(weights, "any=2") == 0) {
    weights.insert(weights.begin(), "any=2");
  }
}

void keep_format_1_reading(TrainingOptions& options) {
  options.model.frames = "first";
  options.encoder.text_groups = 1;
  options.fusion = "htnet";
  options.columns.label_kind = "class";
  options.columns.reads_as_format_1 = true;
  PoolOptions& pool = options.pool;
  if (!pool.table.empty() && pool.label_column.empty()) {
    const Table table = read_table(pool.table, options.columns.feature_columns);
    if (const auto column = table.find_first_column({"hashimoto_thyroiditis", "label", "class"})) {
      pool.label_column = table.columns[*column];
    }
  }
}

void keep_format_1_scoring(TrainingOptions& options, const Study& study) {
  if (scheme_of(study).multi_label) {
    keep_format_1_weights(options.scoring, study.classes);
  } else if (study.classes.size() == 2 && options.scoring.positive.empty()) {
    options.scoring.positive = study.classes.back();
  }
}

std::map<std::string, std::uint64_t> format_1_checksums(const Fit& fit) {
  std::map<std::string, std::uint64_t> checksums = fit.study.other_sources;
  const bool is_marked = validation_names_clash(fit.study);
  for (const Indices* indices : {&fit.training, &fit.validation}) {
    for (const std::int64_t index : *indices) {
      const Case& listed = fit.study[index];
      const Record& record = record_of(listed);
      const std::string own = listed.fingerprint_name();
      const std::string name = is_marked ? own : without_validation_mark(own);
      const std::string row = fmt::format("{}\n{}\n{}\n{}\n{}", join(record.labels, "\t"),
                                          join(record.unknown_labels, "\t"), record.all_unknown,
                                          join(record.features, "\t"), record.weight);
      checksums[name] += checksum(row, file_checksum(listed.file()));
      checksums["the split"] += indices == &fit.training ? checksum(name) : 0;
    }
  }
  return checksums;
}

}  // namespace fovea::classify
