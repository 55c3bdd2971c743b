#include "fovea/tasks/segment/options.h"

namespace fovea::segment {
namespace {

void declare_mask_options(OptionSet& set, Options& options) {
  set.add("masks", options.masks, "The folder of the masks, if it is not in DATA")
      .placeholder("DIR")
      .common();
  set.add("mask-suffix", options.mask_suffix,
          "What follows an image's stem in its mask's, such as _1stHO")
      .placeholder("TEXT");
  set.add("image-column", options.image_columns,
          "A table's column of images; repeat it for more channels")
      .placeholder("COLUMN");
  set.add("mask-column", options.mask_column, "A table's column of masks").placeholder("COLUMN");
  set.add("classes", options.classes,
          "The labels to keep, each a value, VALUE=NAME, or a DICOM region's name. All others are "
          "background")
      .comma_separated()
      .placeholder("LABEL")
      .default_is("all");
  set.add("ignore-label", options.ignore_label,
          "The value of pixels that were not labelled, which count in no loss or score")
      .range(INT32_MIN, INT32_MAX)
      .placeholder("VALUE");
  set.add("instances", options.instances, "The masks number objects, which are to be told apart")
      .common();
  set.add("tolerance", options.tolerance,
          "For nsd: how far apart two surfaces may be, in millimetres, or in pixels where the "
          "files give no size")
      .range(0, 1e9)
      .default_is("1 mm in a patient, and else one pixel");
}

void declare_plan_options(OptionSet& set, Options& options) {
  set.add("dimensions", options.dimensions, "2 takes a volume slice by slice")
      .range(2, 3)
      .default_is("3 from 8 slices on")
      .common();
  set.add("patch", options.patch,
          "The sides of what the network sees at once, slices first, or one for all")
      .range(1, 4096)
      .default_is("suits the data and the time")
      .common();
  set.add("spacing", options.spacing, "The voxel that scans are resampled to, in the same order")
      .range(1e-9, 1e6)
      .default_is("the median, or coarser for large scans of thick regions");
  set.add("width", options.width, "The channels of the first stage")
      .range(1, 512)
      .default_is("suits the time");
  set.add("widest", options.widest,
          "Widths double up to this, and to 320 in 3-D and 512 in 2-D at most")
      .range(1, 512)
      .default_is("8 times --width");
  set.add("normalize", options.normalize,
          "ct clips and scales by the training data's foreground, and image takes each image's "
          "z-score")
      .choices({"auto", "ct", "image"});
  set.add("mirror", options.mirror,
          "auto mirrors a patient left to right, and other images along every axis. Left and right "
          "stay if labels name them")
      .choices({"auto", "all", "none"});
  set.add("augment", options.augment, "Turns, zooms, mirrors, noise, blur and changes of intensity")
      .choices({"full", "none"});
  set.add("steps-per-epoch", options.steps_per_epoch, "Steps between validations")
      .range(1, 1e6)
      .default_is("250 to 2000, by the cost of validation");
}

}  // namespace

void declare_options(Command command, OptionSet& set, Options& options) {
  if (command == Command::train || command == Command::eval || command == Command::score) {
    declare_mask_options(set, options);
  }
  if (command == Command::train) {
    declare_plan_options(set, options);
  }
  if (command == Command::eval || command == Command::predict) {
    set.add("views", options.views,
            "Test-time augmentation: average over this many mirrored views, as far as training "
            "mirrored")
        .range(1, 8);
  }
  if (command == Command::predict) {
    set.add("image-column", options.image_columns,
            "A table's column of images; repeat it for more channels")
        .placeholder("COLUMN");
    set.add("probabilities", options.probabilities, "Also write each class's probability").common();
    set.add("draw", options.draw, "A folder for pictures of the outlines")
        .placeholder("DIR")
        .common();
  }
  if (command == Command::import_weights) {
    set.add("fold", options.imported_folds,
            "The folds of the nnU-Net model to take, as an ensemble")
        .range(0, 1000)
        .default_is("all");
  }
  if (command == Command::example) {
    set.add("dimensions", options.dimensions, "Images or volumes").range(2, 3).default_is("3");
    set.add("instances", options.instances, "Touching cells in place of organs");
  }
}

}  // namespace fovea::segment
