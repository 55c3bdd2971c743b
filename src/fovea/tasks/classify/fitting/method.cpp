#include "fovea/tasks/classify/fitting/method.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/counts.h"
#include "fovea/tasks/classify/data/reader.h"

namespace fovea::classify {
namespace {

constexpr std::size_t kSmallSet = 1000;

bool asks_for_table_branch(const Job& job, const TrainSettings& settings,
                           const TrainingOptions& options) {
  const auto names_branch = [](const std::string& name) {
    return name.starts_with("antibody_net");
  };
  return !options.pool.table.empty() || options.encoder.raw_features ||
         (job.start && !take_prefix(job.start->weights, "antibody_net.").empty()) ||
         std::ranges::any_of(settings.train_only, names_branch) ||
         std::ranges::any_of(settings.freeze, names_branch) ||
         std::ranges::any_of(settings.optimizer.groups, names_branch);
}

void choose_fusion(const Job& job, const Plan& plan, TrainingOptions& options) {
  if (options.fusion.empty() && !options.columns.feature_columns.empty()) {
    options.fusion = asks_for_table_branch(job, plan.settings, options) ? "htnet" : "sum";
  }
  if (options.fusion == "sum" && !options.pool.table.empty()) {
    throw InputError("--pool trains HTNet's table branch, so it excludes --fusion sum");
  }
  options.encoder.is_detailed = options.fusion == "sum";
}

/// On a CPU, one pass of the transformer over more images than this takes many minutes.
std::string suitable_backbone(const Job& job, const Fit& fit) {
  constexpr std::size_t kMostOnCpu = 5000;
  return job.machine.device.is_cpu() && fit.training.size() > kMostOnCpu ? "resnet18"
                                                                         : "dinov2_small";
}

/// With fewer groups, a fifth of them cannot tell whether fine-tuning has gained anything.
bool is_worth_fine_tuning(const Job& job, const Fit& fit) {
  return group_count(fit.study, fit.training) >=
         (job.machine.device.is_cpu() ? kSmallSet : kSmallSet / 2);
}

void require_options_for_numbers(const TrainingOptions& options) {
  const ScoreOptions& scoring = options.scoring;
  for (const auto& [name, is_set] :
       {std::pair("pool", !options.pool.table.empty()),
        {"ratio", !options.ratios.empty()},
        {"one-per-group", options.one_per_group},
        {"focal-gamma", options.focus.gamma > 0},
        {"class-weight", !scoring.class_weights.empty()},
        {"positive", !scoring.positive.empty()},
        {"class-map", !options.columns.class_map.empty()},
        {"threshold", scoring.threshold != ScoreOptions().threshold}}) {
    if (is_set) {
      throw InputError(
          "--{} is for classes, but the label is read as a number; --label-kind class makes each "
          "value a class",
          name);
    }
  }
}

std::string weights_methods(const Job& job, const ModelSpec& spec) {
  const std::string& backbone = spec.architecture.backbone;
  return fmt::format("Images of {0} x {0} pixels were read by the network {1}, {2}.",
                     spec.images.size, backbone,
                     job.start ? "starting from the weights of an earlier model"
                     : job.init.pretrained
                         ? "with the published weights " + nn::backbone_facts(backbone).repository
                         : "starting from random weights");
}

std::string head_methods(const Job& job, const TrainingOptions& options,
                         const std::string& linear) {
  if (options.method == "train") {
    return "";
  }
  const std::string probe = fmt::format(
      "A {} was fitted to its frozen features, with the penalty chosen by cross-validation inside "
      "the training data.",
      linear);
  const auto tuned = std::ranges::count_if(job.models, [](const ModelFile& model) {
    return to_model_spec(model.info, model.path).point.method == "fine-tune";
  });
  return options.method == "probe" ? probe
                                   : fmt::format(
                                         "{} From there the whole network was fine-tuned, and kept "
                                         "where it did better on inner validation data ({} of {}).",
                                         probe, tuned, job.models.size());
}

std::string table_methods(const ModelSpec& spec, const std::string& linear) {
  if (spec.table.columns.empty()) {
    return "";
  }
  return fmt::format(
      "The variables {} {}. Missing numbers were replaced by the training mean{}. Each common "
      "category had an indicator, and a missing one had none.",
      join(spec.table.names(), ", "),
      spec.sums_logits()
          ? fmt::format("entered a {}, tuned inside the training data, whose output was added to "
                        "that of the image",
                        linear)
          : "entered a branch whose output was added to the image's features (HTNet)",
      std::ranges::any_of(spec.table.columns, &FeatureColumn::marks_missing)
          ? " and marked by an indicator"
          : "");
}

std::string decision_methods(const ModelSpec& spec) {
  std::string text =
      spec.point.calibration
          ? "Scale and offset of the outputs were calibrated on inner validation data. "
          : "";
  const ThresholdRule rule(spec.scoring.threshold);
  const ScoreRules rules = spec.rules();
  if (!rule.aim.empty()) {
    text +=
        fmt::format("The threshold was chosen there too, {}.",
                    rule.aim == "youden" ? "by Youden's index"
                                         : fmt::format("for a {} of {:g}", rule.aim, rule.value));
  } else if (rules.is_binary() || rules.multi_label) {
    text += fmt::format("The threshold was fixed at {:g}.", rule.value);
  }
  return trim(text);
}

}  // namespace

void imply_shared_options(const TrainingOptions& options, TrainOptions& train,
                          const OptionSet& set) {
  const bool is_auto = options.model.model == "auto";
  if (is_auto && !train.init.file.empty()) {
    throw InputError(
        "--model auto brings its own weights; with --init, name the model or leave it out, and "
        "give --method probe or fine-tune");
  }
  train.init.pretrained = train.init.pretrained || is_auto;
  if (train.data.folds && (options.method.empty() ? is_auto : options.method != "train")) {
    set.suggest(train.data.val_fraction, 0.0);
  }
}

void choose_method(const Job& job, const Fit& fit, const Plan& plan, TrainingOptions& options,
                   const StartingPoint& start) {
  choose_fusion(job, plan, options);
  const bool has_length =
      plan.options.given(plan.settings.epochs) || plan.options.given(plan.settings.steps);
  const bool is_auto = options.model.model == "auto";
  if (is_auto) {
    options.model.model = suitable_backbone(job, fit);
  }
  if (options.method.empty()) {
    options.method = !is_auto || options.fusion == "htnet"          ? "train"
                     : has_length || is_worth_fine_tuning(job, fit) ? "fine-tune"
                                                                    : "probe";
  }
  if (options.method != "train" &&
      (!start.trained || job.init.carry_on || options.fusion == "htnet")) {
    throw InputError(
        "--method {} needs --pretrained or --init, and goes with neither --carry-on nor --fusion "
        "htnet",
        options.method);
  }
  if (options.method == "probe" && has_length) {
    throw InputError(
        "--method probe takes no training steps; leave out --epochs and --steps, or give --method "
        "fine-tune");
  }
  // DINOv2's features gain from finer patches, and a probe reads each image only once.
  if (options.method == "probe" &&
      (!job.machine.device.is_cpu() || fit.training.size() < kSmallSet)) {
    options.model.largest_transformer_side = 336;
  }
  const LabelScheme& scheme = scheme_of(fit.study);
  if (scheme.has_numbers()) {
    require_options_for_numbers(options);
  } else if (!ThresholdRule(options.scoring.threshold).aim.empty() && !scheme.multi_label &&
             fit.study.classes.size() > 2) {
    throw InputError(
        "--threshold {}: of {} classes the most probable is called, so there is no threshold to "
        "choose; --class-map or --exclude can leave two",
        options.scoring.threshold, fit.study.classes.size());
  }
}

std::string scratch_hint(const Fit& fit, const StartingPoint& start) {
  return start.trained || fit.training.size() >= kSmallSet
             ? ""
             : fmt::format(
                   "{} images are few to learn from scratch; --model auto builds on pretrained "
                   "weights, and usually does better",
                   fit.training.size());
}

std::string describe_methods(const Job& job, const TrainingOptions& options) {
  const ModelSpec spec = to_model_spec(job.models.front().info, job.models.front().path);
  const std::string linear =
      spec.number ? "ridge regression" : "logistic regression with an L2 penalty";
  std::vector<std::string> sentences = {weights_methods(job, spec),
                                        head_methods(job, options, linear),
                                        table_methods(spec, linear), decision_methods(spec)};
  std::erase(sentences, "");
  return join(sentences, " ");
}

}  // namespace fovea::classify
