#include "fovea/workflow/train/preparation.h"

#include <ATen/Context.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/data/study/read_study.h"
#include "fovea/data/study/split/leaks.h"
#include "fovea/data/study/split/patients.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/workflow/eval/scoring.h"
#include "fovea/workflow/provenance.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea {
namespace {

/// So that `check` lists it with the rest. After other errors it is most likely their echo.
void with_refusal_as_finding(Study& study, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& refusal) {
    if (!has_errors(study.findings)) {
      study.findings.push_back({FindingKind::unsuited, Severity::error, refusal.what()});
    }
  }
}

std::uint64_t case_checksum(const Case& one) {
  std::string text = fmt::format("{}\n{}", one.label, one.label_checksum);
  for (const auto& [role, source] : one.images) {
    const DicomInfo header = source.facts.dicom.value_or(DicomInfo());
    text += fmt::format("\n{} {} {} {} {} {}", role, source.facts.digest, source.facts.full_scale,
                        header.window_center.value_or(0), header.window_width.value_or(0),
                        header.inverted);
  }
  return checksum(text);
}

}  // namespace

Indices RunPart::held_out() const {
  return partition.indices(name.empty() ? Subset::val : Subset::test);
}

Fit PreparedRun::fit_of(const RunPart& part) const {
  return {study, part.partition.indices(Subset::train), part.partition.indices(Subset::val),
          part.name};
}

Indices PreparedRun::scored() const {
  Indices all;
  for (const RunPart& part : parts) {
    std::ranges::copy(part.held_out(), std::back_inserter(all));
  }
  std::ranges::sort(all);
  return all;
}

Json PreparedRun::split_sizes() const {
  Json sizes = Json::object();
  for (const Subset subset : {Subset::train, Subset::val, Subset::test}) {
    sizes[subset_name(subset)] = whole.indices(subset).size();
  }
  return sizes;
}

Job training_job(const TrainOptions& train, const OptionSet& options, const Machine& machine,
                 const Path& start) {
  Job job{.options = &options,
          .data = train.data,
          .machine = for_scoring(machine),
          .seed = train.settings.seed,
          .scoring = train.scoring,
          .minutes = train.minutes,
          .init = train.init};
  if (!start.empty()) {
    job.start = std::filesystem::is_directory(start) || is_model_file(start)
                    ? read_model(start)
                    : ModelFile{.weights = read_weights(start).weights, .path = start};
  }
  return job;
}

PreparedRun split_data(TaskKind& kind, const Job& job, const StoredSplits& own) {
  const auto stored = [&](const std::string& part) {
    std::optional<SplitTable> table = own(part);
    const Path file = kind.run_with_split() / part / "split.csv";
    return table || kind.run_with_split().empty() ? table
                                                  : parse_stored_split(read_file(file), file);
  };
  const StudyRequest request{
      .data = job.data, .cache_mb = job.machine.cache_mb, .stored = stored("")};
  std::vector<std::optional<SplitTable>> stored_folds(job.data.folds.value_or(0));
  for (std::size_t fold = 0; fold < stored_folds.size(); ++fold) {
    stored_folds[fold] = stored(fold_name(fold));
  }
  PreparedRun run{read_study(kind.reader(job), request)};
  Study& study = run.study;
  mark_trained_on(study, study.upstream.trained_on);
  if (job.start) {
    mark_seen_by(study, *job.start, job.data.data);
  }
  with_refusal_as_finding(study, [&] {
    const Key key = Key(job.seed).with("split");
    run.whole = request.stored ? placed_partition(study) : partition_study(study, job.data, key);
    if (request.stored) {
      recall_leaks(study, run.whole, job.data);
    }
    if (!job.data.folds) {
      run.parts.push_back({"", run.whole});
    } else {
      for (Partition& fold : partition_folds(study, run.whole, job.data, key, stored_folds)) {
        run.parts.push_back({fold_name(run.parts.size()), std::move(fold)});
      }
    }
    require_subgroups(job, study, study.all());
    append(study.findings, crossing_id_columns(study, run.parts.front().partition.subsets));
    append(study.findings, class_findings(study, run.whole.indices(Subset::train), run.scored()));
  });
  return run;
}

void plan_run(TaskKind& kind, const Job& job, TrainSettings& settings, PreparedRun& run) {
  unless_refused(run.study, [&] {
    kind.plan(job, run.fit_of(run.parts.front()), {*job.options, settings, run.study.findings});
  });
}

void unless_refused(Study& study, const std::function<void()>& work) {
  if (!has_errors(study.findings)) {
    with_refusal_as_finding(study, work);
  }
}

std::unique_ptr<Task> make_part_task(TaskKind& kind, const Job& job, const TrainSettings& settings,
                                     const Fit& fit, const std::string& part) {
  at::manual_seed(Key(settings.seed).with(part.empty() ? "initial weights" : part).bits());
  return kind.make_task(job, fit, settings);
}

ModelFile model_file_of(Task& task) {
  ModelFile model{task.model_info(), task.constant_tensors()};
  put_prefix(model.weights, "", copy_to_cpu(state_of(task.network())));
  return model;
}

std::map<std::string, std::uint64_t> case_checksums(const Study& study) {
  std::map<std::string, std::uint64_t> sums;
  for (const Case& one : study.cases) {
    sums[one.fingerprint_name()] += case_checksum(one);
  }
  return sums;
}

DataPrint data_print(const PreparedRun& run) {
  DataPrint print{std::ssize(run.whole.indices(Subset::train)),
                  std::ssize(run.whole.indices(Subset::val)), run.study.other_sources};
  for (const auto& [name, sum] : case_checksums(run.study)) {
    print.sources[name] += sum;
  }
  return print;
}

}  // namespace fovea
