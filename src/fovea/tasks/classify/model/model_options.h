#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/tasks/classify/model/model_spec.h"

namespace fovea::classify {

/// The network and its inputs, for `train` and `import`. What is empty has yet to be chosen.
/// Each field is explained by its option's help.
struct ModelOptions {
  std::string model;
  bool small_stem = false;
  std::string head;
  std::optional<std::int64_t> head_run;
  std::optional<double> dropout;

  std::optional<std::int64_t> image_size;
  std::optional<std::int64_t> channels;
  std::string augment = "light";
  bool no_mirror = false;
  std::string fit;
  std::string window;
  std::vector<std::string> window_levels;
  std::vector<double> value_range;
  std::string normalize;
  std::vector<double> mean;
  std::vector<double> standard_deviation;
  std::string frames = "all";
  /// No option: where set, it takes the place of the usual limit on the default `image_size`.
  std::optional<std::int64_t> largest_transformer_side;
};

/// All but `--model` and what only training has: the options of `import`.
void declare_input_options(OptionSet& options, ModelOptions& model);
void declare_options(OptionSet& options, ModelOptions& model);

/// Chooses what is still open as an earlier model had it.
void choose_like(ModelOptions& model, const ModelSpec& earlier);
/// Chooses what follows from `model`, `window` and `head`, which must be set.
void choose_the_rest(ModelOptions& model);

/// Needs every choice made. For `--normalize data`, the mean is left at 0 and the standard
/// deviation at 1.
ModelSpec make_spec(const ModelOptions& model, std::vector<std::string> classes, bool multi_label,
                    TableEncoder table);

}  // namespace fovea::classify
