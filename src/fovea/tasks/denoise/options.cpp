#include "fovea/tasks/denoise/options.h"

namespace fovea::denoise {

void declare_options(Command command, OptionSet& set, Options& options) {
  set.heading("Denoising");
  if (command == Command::train || command == Command::eval || command == Command::score) {
    set.add("clean", options.clean, "A folder of clean images, named like the noisy ones")
        .placeholder("DIR")
        .is_common = command != Command::eval;
    set.add("range", options.range, "The peak of PSNR and SSIM")
        .range(1e-30, 1e30)
        .default_is("the least power of two that holds each clean image");
  }
  if (command == Command::train) {
    set.add("val-clean", options.val_clean, "As --clean, for the images of --val")
        .placeholder("DIR");
    set.add("blind", options.blind,
            "Learn from the noisy images alone, so that clean ones only score")
        .default_is("on without clean images")
        .common();
    set.add("spot-share", options.spot_share, "The share of pixels that are hidden, and learnt")
        .range(1e-4, 0.25);
    set.add("dimensions", options.dimensions, "2 takes a stack page by page")
        .range(2, 3)
        .default_is("3 for volumes of 8 slices or more")
        .common();
    set.add("width", options.width, "The channels of the first level")
        .range(1, 256)
        .default_is("24 in 2-D, and 16 in 3-D");
    set.add("levels", options.levels, "The U-Net's sizes, each half of the last").range(2, 5);
    set.add("patch", options.patch, "The side of a patch; in 3-D it has half as many slices")
        .range(4, 2048)
        .default_is("64 in 2-D and 32 in 3-D, as far as the images allow");
    set.add("steps-per-epoch", options.steps_per_epoch, "Steps between validations").range(1, 1e6);
    set.add("augment", options.augment, "Mirror and transpose the patches")
        .choices({"light", "none"});
  }
  if (command == Command::eval || command == Command::predict) {
    set.add("views", options.views,
            "Test-time augmentation: average over this many mirrored and transposed views")
        .range(1, 8);
  }
  if (command == Command::example) {
    set.add("dimensions", options.dimensions, "Images or volumes").range(2, 3);
  }
}

}  // namespace fovea::denoise
