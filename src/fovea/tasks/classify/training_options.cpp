#include "fovea/tasks/classify/data/study.h"
#include "fovea/tasks/classify/training.h"

namespace fovea::classify {

void declare_data_options(OptionSet& options, TrainingOptions& training) {
  declare_options(options, training.columns);
  declare_twin_option(options, training.twins);
  declare_options(options, training.pool);
}

void declare_options(OptionSet& options, TrainingOptions& training) {
  declare_data_options(options, training);
  declare_options(options, training.model);

  options.heading("Loss and sampling");
  options
      .add("folds", training.folds,
           "Cross-validate: train this many models, and score each on the fold that it never saw")
      .range(2, 100);
  options.add("raw-features", training.raw_features,
              "Feed numeric feature columns as they are, and not as z-scores");
  options.add("focal-gamma", training.focus.gamma, "Above 0, use the focal loss; 2 is usual")
      .range(0, 10);
  options.add("focal-alpha", training.focus.alpha, "The focal loss's factor").range(1e-6, 1e3);
  options.add("mixup", training.mixup, "Above 0, mix pairs of samples by Beta(X, X); 0.4 is usual")
      .range(0, 10);
  options
      .add("ratio", training.ratios,
           "How often an epoch holds each sample of a class; 'none' means no positive label")
      .placeholder("CLASS=RATIO");
  options.add("one-per-group", training.one_per_group,
              "Draw one random image of each patient per epoch and ratio");
  declare_options(options, training.scoring);
}

}  // namespace fovea::classify
