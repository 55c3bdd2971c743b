#include "fovea/tasks/diffusion/scores/evaluation.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <deque>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/tasks/diffusion/data/training_data.h"
#include "fovea/tasks/diffusion/denoising.h"
#include "fovea/tasks/diffusion/scores/samples_file.h"
#include "fovea/tasks/diffusion/scores/scoring.h"
#include "fovea/train/evaluate.h"

namespace fovea::diffusion {
namespace {

EventSet events_to_evaluate(const EvalRequest& request, const Options& options,
                            const Emulator& emulator) {
  const SurveyRules rules = emulator.survey_rules(request.data);
  if (!request.subset) {
    const std::vector<EventFile> files = list_event_files(request.data.data);
    return survey_events(files, emulator.reading_for(options.reading, files, true), rules);
  }
  const TrainingFiles files = list_training_files(request.data);
  const TrainingData all = read_training_data(
      files, request.data, emulator.reading_for(options.reading, files.files, true), rules, 0);
  require_no_errors(all.set.findings);
  EventSet chosen = all.set;
  chosen.events.clear();
  for (const std::int64_t index : all.indices_in(*request.subset)) {
    chosen.events.push_back(all.set.events[index]);
  }
  if (chosen.events.empty()) {
    throw InputError("{}: the run has no {} events", request.run.string(),
                     subset_name(*request.subset));
  }
  return chosen;
}

/// As validation measures it. An ensemble has none.
double denoising_loss(const EvalRequest& request, const Emulator& emulator, const EventSet& set) {
  if (emulator.networks().size() > 1) {
    return kUndefined;
  }
  std::vector<std::int64_t> indices(set.size());
  std::iota(indices.begin(), indices.end(), 0);
  SampleCache no_cache(0);
  const auto data =
      noised_dataset(std::make_shared<EventDataset>(set, indices, no_cache), emulator.settings());
  DenoisingTask task(emulator.settings(), emulator.networks().front(), data);
  return evaluate(task, *data, request.machine, emulator.batch_size_for(set), request.seed)
      .metrics["loss"];
}

using SamplesFiles = std::deque<SamplesFile>;

SamplesFiles open_samples_files(const Path& predictions) {
  SamplesFiles files;
  for (const Path& path : std::filesystem::is_directory(predictions) ? list_hdf5_files(predictions)
                                                                     : std::vector{predictions}) {
    if (files.emplace_back(path).conditions() == 0) {
      files.pop_back();
    }
  }
  if (files.empty()) {
    throw InputError("{}: it holds no samples", predictions.string());
  }
  return files;
}

/// Reads only targets, as the job that drew the samples would, unless the options say otherwise.
EventSet true_events(const Path& truth, Reading reading, const SamplesFile& samples) {
  const SamplesHeader& header = samples.header();
  if (header.job.contains("reading")) {
    inherit_reading(reading, header.job["reading"]);
  }
  const std::vector<EventFile> files = list_event_files(truth);
  settle_reading(reading, paths_of(files));
  reading.condition.clear();
  reading.label_count = kMostLabels;
  if (!header.labels.empty()) {
    reading.label = 0;
  }
  if (reading.first_axis == "auto") {
    reading.first_axis = samples.read(0).size(1) > 1 ? "channels" : "samples";
  }
  EventSet set = survey_events(files, reading, {});
  require_sound(set);
  return set;
}

/// For each condition of the files, in order, its true event.
std::vector<std::int64_t> pair_with_truth(const SamplesFiles& files, const EventSet& truth,
                                          const Path& predictions) {
  std::map<std::string, std::int64_t> by_name;
  for (std::int64_t index = 0; index < truth.size(); ++index) {
    by_name[truth.events[index].name] = index;
  }
  std::vector<std::int64_t> pairs;
  std::vector<std::string> strays;
  for (const SamplesFile& file : files) {
    for (std::int64_t row = 0; row < file.conditions(); ++row) {
      const auto& sources = file.header().sources;
      const std::string source = sources.empty() ? fmt::format("row {}", row) : sources[row];
      if (const auto match = by_name.extract(Path(source).filename().string())) {
        pairs.push_back(match.mapped());
      } else {
        strays.push_back(source);
      }
    }
  }
  // Two files of rows may have different names. Events in files of their own may not.
  const bool has_order = truth.events[0].row || files[0].header().sources.empty();
  if (pairs.empty() && files.size() == 1 && has_order && std::ssize(strays) == truth.size()) {
    log_warning("no /source names a true event, so samples and truth are paired in order");
    pairs.resize(strays.size());
    std::iota(pairs.begin(), pairs.end(), 0);
  } else if (!strays.empty()) {
    throw InputError("{}: {} conditions are repeated or have no true event: {}",
                     predictions.string(), strays.size(), join_first(strays, 5));
  } else if (!by_name.empty()) {
    throw InputError("{}: {} true events have no samples, such as {}", predictions.string(),
                     by_name.size(), by_name.begin()->first);
  }
  return pairs;
}

}  // namespace

Json evaluate_model(const EvalRequest& request, const Options& options) {
  const Emulator emulator(request);
  const EventSet set = events_to_evaluate(request, options, emulator);
  emulator.require_suited(set);
  Scorer scorer(set.shape,
                options.grid.empty() ? emulator.settings().grid : read_grid(options.grid));
  std::int64_t scored = 0;
  std::vector<at::Tensor> drawn;
  const auto score_whole_events = [&](const at::Tensor& batch) {
    for (const at::Tensor& sample : batch.unbind()) {
      drawn.push_back(sample);
      if (std::ssize(drawn) == options.sampling.samples) {
        scorer.add(at::stack(drawn), set.read(scored)["target"], set.events[scored].label);
        drawn.clear();
        ++scored;
      }
    }
  };
  emulator.generate(set, options.sampling, 0, set.size() * options.sampling.samples,
                    score_whole_events);
  return scorer.result({{"loss", denoising_loss(request, emulator, set)}});
}

Json score_samples(const Path& predictions, const Path& truth, const Options& options) {
  const SamplesFiles files = open_samples_files(predictions);
  const EventSet set = true_events(truth, options.reading, files[0]);
  const std::vector<std::int64_t> pairs = pair_with_truth(files, set, predictions);
  Scorer scorer(set.shape,
                options.grid.empty() ? std::nullopt : std::optional(read_grid(options.grid)));
  auto pair = pairs.begin();
  for (const SamplesFile& file : files) {
    for (std::int64_t row = 0; row < file.conditions(); ++row, ++pair) {
      const at::Tensor samples = file.read(row);
      const at::Tensor target = set.read(*pair)["target"];
      if (samples.sizes().slice(1) != target.sizes()) {
        throw InputError("{}: its fields have the shape [{}]; expected [{}], as in {}",
                         file.path().string(), fmt::join(samples.sizes().slice(1), ", "),
                         fmt::join(target.sizes(), ", "), set.events[*pair].place());
      }
      const std::vector<std::int64_t>& labels = file.header().labels;
      scorer.add(samples, target, labels.empty() ? set.events[*pair].label : labels[row]);
    }
  }
  return scorer.result();
}

}  // namespace fovea::diffusion
