#include "fovea/tasks/superres/options.h"

#include "fovea/tasks/superres/data/patches.h"

namespace fovea::superres {
namespace {

Edge edge_of(const Options& options) {
  return options.edge == "clamp" ? Edge::clamp : Edge::mirror;
}

void declare_scale_and_range(Command command, OptionSet& set, Options& options) {
  const bool takes_several = command == Command::train || command == Command::eval;
  const bool reads_model = command != Command::train && command != Command::score;
  set.heading("Images");
  set.add("scale", options.scales,
          takes_several ? "The factor to enlarge by; several, as in 2,3,4, for MDSR"
                        : "The factor to enlarge by")
      .range(1, kMaxScale)
      .default_is(reads_model ? "the model's"
                  : command == Command::train
                      ? "--init's, or 2,3,4 for MDSR, else what the files show, else 2"
                      : "what the files show, else 2")
      .common();
  set.add("range", options.range,
          "The value of white, and the PSNR peak; auto takes a model's own, else the least power "
          "of two that holds the data")
      .placeholder("MAX|auto");
}

void declare_edge(OptionSet& set, Options& options) {
  set.add("bicubic-edge", options.edge, "What bicubic takes to lie outside the image")
      .choices({"mirror", "clamp"});
}

void declare_pair_options(OptionSet& set, Options& options) {
  set.add("low-res", options.low_res,
          "A folder of measured LR images, named like the HR ones; without it they are made by "
          "bicubic")
      .common();
  set.add("psnr", options.psnr,
          "benchmark scores luma inside a border of the scale, and rgb all channels inside a "
          "border of the scale plus 6; auto takes benchmark for Set5 and its kin")
      .choices({"auto", "benchmark", "rgb"});
  declare_edge(set, options);
}

void declare_subset_options(OptionSet& set, Options& options) {
  set.add("val-low-res", options.val_low_res, "As --low-res, for the images of --val");
  set.add("train-numbers", options.train_numbers, "Train on the images with these numbers")
      .placeholder("FIRST-LAST")
      .default_is("1-800 for DIV2K");
  set.add("val-numbers", options.val_numbers, "Validate on the images with these numbers")
      .placeholder("FIRST-LAST")
      .default_is("801-810 for DIV2K");
}

void declare_network_options(OptionSet& set, Options& options) {
  set.heading("Network");
  set.add("blocks", options.blocks, "Residual blocks; in rcan, those of a group")
      .range(0, kMaxBlocks)
      .default_is("the model's");
  set.add("width", options.width, "Feature channels").range(1, kMaxWidth).default_is("the model's");
  set.add("residual-groups", options.groups, "rcan's groups of blocks")
      .range(1, 64)
      .default_is("10");
  set.add("reduction", options.reduction, "By how much rcan's attention narrows the channels")
      .range(1, kMaxWidth)
      .default_is("16");
  set.add("layers", options.layers, "The convolutions in a block of rdn")
      .range(1, 64)
      .default_is("8");
  set.add("growth", options.growth, "The channels that each of those adds")
      .range(1, kMaxWidth)
      .default_is("64");
  set.add("residual-scale", options.residual_scale, "Multiplies each block's correction")
      .range(1e-6, 10)
      .default_is("0.1 for edsr, else 1");
  set.add("network-range", options.network_range,
          "The value of white inside the network, which EDSR's code calls rgb_range")
      .range(1e-3, 1e6)
      .default_is("--init's, else 255");
}

void declare_branch_options(OptionSet& set, Options& options) {
  set.heading("IRL branches");
  set.add("branches", options.branches,
          "Branches after the master; one more than --init has adds a branch, which alone learns")
      .range(0, 64)
      .default_is("as --init has");
  set.add("halve-blocks", options.halve_blocks, "Each branch has half the blocks of the last");
  set.add("halve-width", options.halve_width, "Each branch has half the width of the last");
  set.add("branch-input", options.branch_input,
          "Branch n reads the master's n-th pixel shuffle, or all read its body")
      .choices({"shuffle", "body"});
  set.add("branch-target", options.branch_target,
          "The newest branch learns HR minus the earlier ones, or that after a bilateral filter on "
          "both; or the sum of all learns HR")
      .choices({"residual", "bilateral", "sum"});
  set.add("branch-start", options.branch_start,
          "A new branch's last convolution starts at zero, so that the score starts at the "
          "master's, or at random as published")
      .choices({"zero", "random"});
  set.add("joint", options.joint, "The master and the earlier branches learn too");
}

void declare_training_options(OptionSet& set, Options& options) {
  set.add("model", options.model, "The network")
      .choices(model_names())
      .default_is("--init's, else a baseline, with 4 blocks on a CPU")
      .common();
  set.add("channels", options.channels, "1 turns RGB into luma, and 3 repeats grey")
      .range(1, kMaxChannels)
      .default_is("--init's, else the images'");
  set.heading("Patches and loss");
  set.add("patch", options.patch, "The side of an HR patch; with several scales, of an LR patch")
      .range(1, 16384)
      .default_is("24 LR pixels on a CPU and 48 on a GPU");
  set.add("steps-per-epoch", options.steps_per_epoch, "The length of an epoch")
      .range(1, 1e6)
      .default_is("100 to 1000, by the cost of validation");
  set.add("augment", options.augment, "light and reference both mirror and transpose")
      .choices({"none", "light", "reference"});
  set.add("noise", options.noise,
          "G5 adds Gaussian noise of standard deviation 5, in the files' own levels, to LR images")
      .placeholder("none|G<n>");
  set.add("val-noise", options.val_noise, "Validation and test images get --noise too");
  set.add("sampling", options.sampling,
          "Place patches anywhere, or pick from a grid by their squared gradient")
      .choices({"uniform", "gradient"});
  set.add("loss", options.loss,
          "A weighted sum of L1, MSE, Charbonnier, GradL2, WeightedMSE, SSIM and MS-SSIM, as in "
          "'1*L1+0.01*MSE'")
      .placeholder("TERMS");
  set.add("normalize-loss", options.normalize_loss, "Compute the loss on values in 0..1");
  set.add("grey-loss", options.grey_loss, "Compute the loss of RGB images on their grey values");
}

void declare_inference_options(OptionSet& set, InferenceOptions& inference) {
  set.heading("Enlarging");
  set.add("self-ensemble", inference.self_ensemble,
          "Average over the 8 mirrored and transposed views, at 8 times the cost")
      .common();
  set.add("tile-size", inference.tile_size, "The LR pixels that a tile keeps along a side")
      .range(1, 1e6)
      .default_is("suits the model");
  set.add("overlap", inference.overlap, "The LR pixels that a tile reads beyond those it keeps")
      .range(0, 1e6)
      .default_is("the network's reach, so that tiles equal a whole pass");
  set.add("chop", inference.chop,
          "Use EDSR's four corner tiles, which hold the whole image in memory; it published with "
          "--overlap 10");
}

void declare_gallery_options(OptionSet& set, GalleryOptions& gallery,
                             const std::vector<std::string>& kinds) {
  set.heading("Pictures");
  set.add("save", gallery.kinds, "Images to write for each scored or enlarged image")
      .choices(kinds)
      .comma_separated();
  set.add("gain", gallery.gain, "Multiplies residual and branch images, so that they compare")
      .range(1e-6, 1e6)
      .default_is("each is stretched");
}

}  // namespace

void declare_options(Command command, OptionSet& set, Options& options) {
  if (command == Command::example) {
    return;
  }
  const std::vector<std::string> all_pictures = {"results", "residuals", "branches"};
  declare_scale_and_range(command, set, options);
  if (command == Command::import_weights) {
    declare_network_options(set, options);
    return;
  }
  if (command == Command::predict) {
    declare_edge(set, options);
    declare_inference_options(set, options.inference);
    declare_gallery_options(set, options.gallery, {"branches"});
    return;
  }
  declare_pair_options(set, options);
  if (command == Command::train) {
    declare_subset_options(set, options);
  }
  if (command == Command::score || command == Command::eval) {
    set.add("numbers", options.numbers, "Score only the images with these numbers, as in 801-900")
        .placeholder("FIRST-LAST");
    set.add("noise", options.scored_noise,
            "G5 adds the noise of training's --noise G5 to the LR images, for the baseline too")
        .placeholder("none|G<n>")
        .default_is(command == Command::eval ? "the run's with --subset, else none" : "none");
  }
  if (command == Command::train) {
    declare_network_options(set, options);
    declare_training_options(set, options);
    declare_branch_options(set, options);
    declare_gallery_options(set, options.gallery, all_pictures);
  } else if (command == Command::eval) {
    declare_inference_options(set, options.inference);
    declare_gallery_options(set, options.gallery, all_pictures);
    set.add("save-to", options.save_to,
            "A new or empty folder for scores.csv, with each image's scores, and for --save");
  }
}

double scored_noise(const Options& options) {
  if (!options.scored_noise.empty()) {
    return parse_noise(options.scored_noise);
  }
  return options.val_noise ? parse_noise(options.noise) : 0;
}

Pairs pairs_of(const Study& study, const Options& options,
               const std::optional<DataRange>& model_range) {
  return {study, Ranges(study.cases, parse_range(options.range), model_range), edge_of(options),
          scored_noise(options)};
}

Inference with_options(Inference inference, const Options& options) {
  inference.options = options.inference;
  inference.edge = edge_of(options);
  const std::optional<double> given = parse_range(options.range);
  for (Member& model : inference.members) {
    if (given && model.range && model.range->peak != *given) {
      model.range.reset();
    }
  }

  return inference;
}

Architecture with_options(Architecture base, const Options& options) {
  base.scales = options.scales.empty() ? base.scales : options.scales;
  base.blocks = options.blocks.value_or(base.blocks);
  base.width = options.width.value_or(base.width);
  base.groups = options.groups.value_or(base.groups);
  base.reduction = options.reduction.value_or(base.reduction);
  base.layers = options.layers.value_or(base.layers);
  base.growth = options.growth.value_or(base.growth);
  base.channels = options.channels.value_or(base.channels);
  base.residual_scale = options.residual_scale.value_or(base.residual_scale);
  base.branches = options.branches.value_or(base.branches);
  return base;
}

}  // namespace fovea::superres
