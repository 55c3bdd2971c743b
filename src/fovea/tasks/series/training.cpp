#include "fovea/tasks/series/training.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/tasks/series/placement.h"
#include "fovea/tasks/series/report_material.h"
#include "fovea/tasks/series/task.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea::series {
namespace {

struct TrainingData {
  Study study;
  Placement placement;
  ModelSpec spec;
  std::map<std::string, std::uint64_t> checksums;
};

TrainingData read_training_data(const DataOptions& options, const LabelOptions& labels,
                                std::int64_t seed) {
  Scans scans = read_feature_files(data_files(options));
  const auto file = scans.files.front();
  TrainingData data{.spec = {.features = file->width(),
                             .views = file->views(),
                             .view_seed = file->seed(),
                             .slice_model = file->slice_model()}};
  if (const std::int64_t count = slice_feature_count(data.spec.slice_model);
      count != file->width()) {
    throw InputError("{}: it holds {} features per view, but its slice model gives {}",
                     file->path().string(), file->width(), count);
  }
  data.study = label_scans(std::move(scans), labels, slice_label_columns(data.spec.slice_model),
                           options.skip_unreadable);
  data.spec.classes = data.study.classes;
  data.spec.columns = data.study.columns;
  data.checksums = audit_features(data.study);
  data.placement = place_series(data.study, options, Key(seed).with("split"));
  return data;
}

void require_both_sides(const TrainingData& data, const DataOptions& options) {
  const auto count = [&](Subset subset) {
    return std::ranges::count(data.placement.subsets, subset);
  };
  if (count(Subset::train) == 0) {
    throw InputError("{}: no labelled series is left for training", options.data.string());
  }
  if (count(Subset::val) == 0 && options.val_fraction > 0) {
    throw InputError(
        "{}: cannot split validation data off a single patient; give --val, or --val-fraction 0",
        options.data.string());
  }
  log_info(fmt::format("series: {} for training, {} for validation, {} for the test",
                       count(Subset::train), count(Subset::val), count(Subset::test)));
}

std::int64_t choose_training_views(TrainingOptions& training, std::int64_t stored) {
  const std::int64_t usual =
      training.augment == "none" ? stored : std::max<std::int64_t>(stored - 1, 1);
  const std::int64_t views = training.views.value_or(usual);
  if (views > stored) {
    throw InputError("--views: found {}, but the features have {}; write them with more --views",
                     views, stored);
  }
  training.views = views;
  return views;
}

// The slice model always comes with the features, so one in the starting weights is passed over.
void load_series_start(TrainingSession& session, torch::nn::Module& network) {
  const InitOptions& init = session.init();
  if (init.file.empty() || !session.needs_starting_weights()) {
    return;
  }
  const StateDict weights =
      without_slice_tensors(std::filesystem::is_directory(init.file) || is_model_file(init.file)
                                ? read_model(init.file).weights
                                : read_weights(init.file).weights);
  if (init.partial) {
    load_partial(network, weights, init.file.string());
  } else {
    load_strict(network, weights, init.file.string());
  }
}

Json series_report(const Evaluation& evaluation, const SeriesTask& task, const Study& study,
                   const std::vector<Series>& series, int resamples, std::int64_t seed) {
  if (evaluation.samples == 0) {
    return to_json(evaluation);
  }
  Json report = classify::score_report(
      {classify::probabilities_of(evaluation.rows["logits"], true), evaluation.rows["target"]},
      task.rules(), study.grouping(study.labelled_slices(series)), resamples, seed,
      {{"loss", evaluation.metrics["loss"]}});
  report["series"] = series.size();
  return report;
}

}  // namespace

void declare_options(OptionSet& options, TrainingOptions& training) {
  options.heading("Network");
  options.add("model", training.model, "The network that reads along a series")
      .choices({kNetworkName});
  options
      .add("augment", training.augment,
           "light and reference leave out one stored view of each slice, at random; none does not")
      .choices({"none", "light", "reference"});
  options.add("views", training.views, "How many of a slice's stored views a training step sees")
      .range(1, 64)
      .default_is("as --augment says");
}

std::vector<Path> data_files(const DataOptions& data) {
  return data.val.empty() ? std::vector{data.data} : std::vector{data.data, data.val};
}

Json train_series(TrainingSession& session, TrainingOptions& training, const LabelOptions& labels,
                  const classify::ScoreOptions& scoring) {
  if (session.init().pretrained) {
    throw InputError("--pretrained is for the slice model; a series model has no ImageNet weights");
  }
  TrainSettings& settings = session.settings();
  TrainingData data = read_training_data(session.data(), labels, settings.seed);
  data.spec.scoring = scoring;
  const Study& study = data.study;
  session.report(study.scans.findings);
  require_both_sides(data, session.data());

  SampleCache cache(session.machine().cache_mb);
  const std::int64_t views = choose_training_views(training, data.spec.views);
  const auto dataset = [&](Subset subset) {
    return SeriesDataset(study, data.placement.chosen(study, subset), views, cache);
  };
  const SeriesDataset train = dataset(Subset::train);
  const SeriesDataset validation = dataset(Subset::val);
  session.suggest_epochs(24);
  // Few series still make some ten steps an epoch.
  session.options().suggest(settings.batch_size,
                            std::clamp<std::int64_t>(train.size() / 10, 4, 16));
  session.begin(data.placement.table(study));

  SeriesTask task(data.spec, train, validation, data.checksums);
  load_series_start(session, task.network());
  const auto report = [&](const Evaluation& evaluation, const SeriesDataset& scored) {
    return series_report(evaluation, task, study, scored.series(), scoring.resamples,
                         settings.seed);
  };
  const Evaluation chosen = session.fit(task);
  Json result = report(chosen, validation);
  if (const SeriesDataset test = dataset(Subset::test); test.size() > 0) {
    result["test"] = report(evaluate(task, test, session.machine(), 1, settings.seed), test);
  }
  if (chosen.samples > 0) {
    session.add_to_report([&](Material& material) {
      add_report_material(material, task.network(), data.spec, study, validation.series(),
                          chosen.rows);
    });
  }
  return session.finish(std::move(result));
}

Audit check_series(const CheckRequest& request, const LabelOptions& labels) {
  const Study study = read_training_data(request.data, labels, 0).study;
  return {std::ssize(study.labelled_slices(study.scans.series)), study.scans.findings};
}

}  // namespace fovea::series
