// Each field is explained by its option's help, in options.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/tasks/superres/data/pairs.h"
#include "fovea/tasks/superres/model/inference.h"
#include "fovea/tasks/superres/predictions/gallery.h"
#include "fovea/tasks/superres/scores/quality.h"
#include "fovea/workflow/job.h"

namespace fovea::superres {

struct Options {
  // The images.
  std::vector<int> scales;
  std::string range = "auto";
  std::string psnr = "auto";
  std::string edge = "mirror";
  Path low_res;
  Path val_low_res;
  std::string train_numbers;
  std::string val_numbers;
  std::string numbers;
  /// `--noise` of `eval` and `score`.
  std::string scored_noise;

  // The network.
  std::string model;
  std::optional<int> blocks;
  std::optional<int> width;
  std::optional<int> groups;
  std::optional<int> reduction;
  std::optional<int> layers;
  std::optional<int> growth;
  std::optional<int> channels;
  std::optional<double> residual_scale;
  std::optional<double> network_range;

  // IRL.
  std::optional<int> branches;
  bool halve_blocks = true;
  bool halve_width = false;
  std::string branch_input = "shuffle";
  std::string branch_target = "residual";
  std::string branch_start = "zero";
  bool joint = false;

  // Training.
  std::optional<std::int64_t> patch;
  std::optional<std::int64_t> steps_per_epoch;
  std::string augment = "light";
  std::string noise = "none";
  bool val_noise = true;
  std::string sampling = "uniform";
  std::string loss = "1*L1";
  bool normalize_loss = false;
  bool grey_loss = false;

  InferenceOptions inference;
  GalleryOptions gallery;
  Path save_to;
};

void declare_options(Command command, OptionSet& set, Options& options);

/// The standard deviation of the noise on the inputs that are scored.
double scored_noise(const Options& options);

/// `model_range` is that of the model which reads the study, if there is one.
Pairs pairs_of(const Study& study, const Options& options,
               const std::optional<DataRange>& model_range);

/// A `--range` other than a model's own replaces it.
Inference with_options(Inference inference, const Options& options);

/// `base` with the sizes and scales that the options set.
Architecture with_options(Architecture base, const Options& options);

}  // namespace fovea::superres
