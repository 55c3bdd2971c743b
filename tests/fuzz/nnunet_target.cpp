#include "fovea/data/study/split/split_file.h"
#include "fovea/tasks/segment/model/nnunet.h"
#include "fuzz/target.h"

namespace fovea {
namespace {

constexpr std::string_view kPlainDataset = R"({"labels": {"background": 0, "a": 1}})";

/// The first letter says which file an input is.
std::vector<std::string> nnunet_seeds(const Path& /*folder*/) {
  const std::string plans =
      R"(p{"transpose_forward": [2, 0, 1], "original_median_spacing_after_transp": [3, 1, 1],)"
      R"("foreground_intensity_properties_per_channel": {"0": {"percentile_00_5": 0,)"
      R"("percentile_99_5": 9, "mean": 4, "std": 2}}, "configurations": {"2d": {"inherits_from":)"
      R"("base"}, "base": {"patch_size": [8, 8], "spacing": [1, 1], "use_mask_for_norm": [0, true],)"
      R"("normalization_schemes": ["CTNormalization", "ZScoreNormalization"],)";
  const std::string regions =
      R"(d{"channel_names": {"0": "T1"}, "regions_class_order": [1, 2],)"
      R"("labels": {"background": 0, "whole": [1, 2], "core": [2], "ignore": 3}})";
  return {R"(d{"modality": {"0": "CT"}, "labels": {"0": "background", "1": "liver"}})", regions,
          R"(s[{"train": ["a", "b"], "val": ["c"]}])",
          plans + R"("architecture": {"network_class_name": "PlainConvUNet", "arch_kwargs": {)"
                  R"("features_per_stage": [2, 4], "kernel_sizes": [[3, 3], [3, 3]],)"
                  R"("strides": [[1, 1], [2, 2]], "n_conv_per_stage": [2, 2]}}}}})",
          plans + R"("UNet_class_name": "PlainConvUNet", "UNet_base_num_features": 2,)"
                  R"("unet_max_num_features": 4, "conv_kernel_sizes": [[3, 3], [3, 3]],)"
                  R"("pool_op_kernel_sizes": [[1, 1], [2, 2]], "n_conv_per_stage_encoder": 2}}})"};
}

void fuzz_nnunet(std::string_view input, const Path& folder) {
  const Path path = place_input(folder / "input.json", input.substr(input.empty() ? 0 : 1));
  if (input.starts_with('s')) {
    split_of(*read_split_table(path));
  } else if (input.starts_with('d')) {
    const segment::LabelSet labels = segment::read_dataset_json(path).labels;
    require_promise(labels.values.size() == labels.names.size() && !labels.position_of(0),
                    "each label but the background has a name");
  } else {
    const Path dataset = place_input(folder / "dataset.json", kPlainDataset);
    const segment::ModelSpec spec = segment::read_nnunet_plans(
        path, segment::read_dataset_json(dataset), {{"init_args.configuration", "2d"}});
    require_promise(voxel_count(spec.patch) > 0, "a patch has voxels");
  }
}

}  // namespace

const FuzzTarget kNnunetTarget{"nnunet", nnunet_seeds, fuzz_nnunet};

}  // namespace fovea
