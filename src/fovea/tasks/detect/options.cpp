#include "fovea/tasks/detect/options.h"

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea::detect {
namespace {

constexpr const char* kAsInTheModel = "as the model was trained";

void declare_network_options(OptionSet& set, Architecture& architecture) {
  set.add("model", architecture.backbone, "The backbone")
      .choices(nn::pyramid_backbone_names())
      .common();
  set.add("head-norm", architecture.head_norm,
          "Put a BatchNorm in each head, which steadies small batches");
}

void declare_pixel_options(OptionSet& set, PixelFormat& format) {
  set.add("bands", format.bands,
          "One or three channels to show as grey or as red, green and blue, counted from 1")
      .range(1, 65535);
  set.add("range", format.range, "The values of black and white in images of more than 8 bits")
      .placeholder("[BLACK,]WHITE")
      .default_is("those of the training images");
}

void declare_input_options(OptionSet& set, Preprocessing& steps, const std::string& default_text) {
  set.add("image-size", steps.image_size, "The longer side of the network's input; a multiple of 4")
      .range(kMinImageSize, kMaxImageSize)
      .common()
      .default_is(default_text);
  declare_pixel_options(set, steps.format);
  declare_tiling_options(set, steps.tiling, default_text);
}

void declare_resize_option(OptionSet& set, Preprocessing& steps, const std::string& default_text) {
  set.add("resize", steps.resize,
          "Keep an image's shape and pad it with black, or stretch it over the input")
      .choices({"fit", "stretch"})
      .default_is(default_text);
}

void declare_box_rules(OptionSet& set, Options& options) {
  BoxRules& rules = options.rules;
  set.add("augment", options.augment,
          "light: both mirrors; varied: also shifts, zooms, brightness and contrast; reference: "
          "the paper's, with turns and swapped colours")
      .choices({"none", "light", "varied", "reference"});
  set.add("mirror", options.mirror, "Let the augmentation mirror images")
      .default_is("on, unless class names say left and right");
  set.add("skip-difficult", rules.skip_difficult,
          "Do not train on difficult objects, nor on the fragments that tiling leaves");
  set.add("clamp-boxes", rules.clamp_to_image,
          "Train with corners that stick out of the image moved onto its edge")
      .default_is("on with --augment reference");
  set.add("min-extent", rules.min_extent,
          "Train only on objects whose upright extent exceeds this many pixels both ways")
      .range(0, 1e6)
      .default_is("0, or 10 with --augment reference");
  set.add("min-cells", rules.min_cells,
          "Train only on objects with a side of this many cells, each 4 pixels of the input")
      .range(0, 1e6)
      .default_is("0, or 3 with --augment reference");
  set.add("min-visible", rules.min_visible,
          "Train on an object that the frame cuts only if its IoU with the whole exceeds this")
      .range(0, 1);
}

Option& declare_nms_option(OptionSet& set, DecodeSettings& decoding) {
  return set
      .add("nms-iou", decoding.nms_iou,
           "Discard a box whose IoU with a better one of its class exceeds this")
      .range(0, 1);
}

void declare_decoding_options(OptionSet& set, DecodeSettings& decoding, Command command) {
  set.add("threshold", decoding.threshold, "Keep boxes that score above this")
      .range(0, 1)
      .default_is(
          command == Command::predict
              ? fmt::format(
                    "{} in result folders and COCO files, and else the model's own for each class",
                    kScoringThreshold)
              : fmt::format("{}", kScoringThreshold));
  set.add("max-boxes", decoding.max_boxes, "The most boxes to take from one image or tile")
      .range(1, 1e6)
      .default_is("all");
  declare_nms_option(set, decoding)
      .default_is(command == Command::train
                      ? "above the overlaps of the labelled boxes, and at least 0.1"
                      : kAsInTheModel);
}

void declare_scoring_options(OptionSet& set, ScoringSettings& scoring) {
  set.add("ap", scoring.ap, "Average precision at 11 recalls, or as the area under the curve")
      .choices({"voc07", "area"});
  set.add("match-iou", scoring.match_iou, "A box finds an object if their IoU exceeds this")
      .range(0, 1);
  set.add("count-difficult", scoring.count_difficult,
          "Score difficult objects like any other, as the DOTA-v1.5 kit does");
}

void declare_tile_names(OptionSet& set, Options& options) {
  set.add("tile-names", options.tile_names,
          "What the first number of a name like P0001__1__0___500 is; auto takes it as the scale "
          "if that is plausible")
      .choices({"auto", "scale", "size"});
}

void declare_classes(OptionSet& set, LabelSettings& labels, const std::string& default_text) {
  set.add("classes", labels.classes,
          "The classes in order, or dota-v1.0, dota-v1.5 or dota-v2.0; any other is an error")
      .comma_separated()
      .placeholder("NAMES")
      .default_is(default_text);
}

void declare_box_placement(OptionSet& set, LabelSettings& labels) {
  set.add("box-frame", labels.box_frame,
          "Whether boxes were drawn on the image turned upright by its EXIF tag, or as stored")
      .choices({"upright", "stored"});
  set.add("trust-boxes", labels.trust_boxes,
          "Take boxes as they are, although they seem to be made for images of another size");
  set.add("legacy-labels", labels.legacy,
          "Read labels as 0.1.0 did: keep repeated boxes, take DOTA's oldest, and prefer a YAML "
          "file's own folder to its path");
}

}  // namespace

void declare_options(OptionSet& set, LabelSettings& labels) {
  declare_classes(set, labels, "those of the data");
  declare_box_placement(set, labels);
}

void declare_tiling_options(OptionSet& set, Tiling& tiling, const std::string& default_text) {
  for (Option* option :
       {&set.add("tile-size", tiling.size, "Side of a tile in pixels; 0 takes images whole")
             .range(0, kMaxTileSize)
             .common(),
        &set.add("overlap", tiling.overlap, "Pixels that neighbouring tiles share")
             .range(0, kMaxTileSize),
        &set.add("scales", tiling.scales, "Factors by which a scene is rescaled before tiling")
             .range(kMinTileScale, kMaxTileScale)}) {
    if (!default_text.empty()) {
      option->default_is(default_text);
    }
  }
}

void declare_options(OptionSet& set, Options& options, Command command) {
  set.heading("Detection");
  switch (command) {
    case Command::train:
      declare_network_options(set, options.architecture);
      declare_input_options(set, options.preprocessing, "suits the images");
      set.add("aspect", options.preprocessing.aspect,
              "The input's width over its height; an image that does not fit it gets a square")
          .range(0.01, 100)
          .default_is("that of the images");
      set.add("normalize", options.preprocessing.normalize,
              "The network's input: as ImageNet's weights expect, or as the paper has it")
          .choices({"imagenet", "reference"})
          .default_is("suits the starting weights");
      set.add("upright", options.architecture.is_upright, "Predict only upright boxes")
          .default_is("on if all labelled boxes are upright");
      set.add("whole-size", options.preprocessing.trained_side,
              "The longer side of the images that are taken whole; one of over twice that is cut "
              "into tiles of this size")
          .range(0, kMaxImageSide)
          .default_is("suits the images");
      declare_tile_names(set, options);
      declare_options(set, options.labels);
      declare_box_rules(set, options);
      declare_decoding_options(set, options.decoding, command);
      declare_scoring_options(set, options.scoring);
      break;
    case Command::eval:
      declare_input_options(set, options.preprocessing, kAsInTheModel);
      declare_resize_option(set, options.preprocessing, kAsInTheModel);
      declare_box_placement(set, options.labels);
      declare_decoding_options(set, options.decoding, command);
      declare_scoring_options(set, options.scoring);
      break;
    case Command::predict:
      declare_input_options(set, options.preprocessing, kAsInTheModel);
      declare_resize_option(set, options.preprocessing, kAsInTheModel);
      declare_decoding_options(set, options.decoding, command);
      set.add("draw", options.draw, "A folder for copies of the images with their boxes drawn")
          .placeholder("DIR")
          .common();
      set.add("merge", options.merge, "The inputs are tiles: report the scenes that they name");
      declare_tile_names(set, options);
      break;
    case Command::score:
      declare_options(set, options.labels);
      declare_scoring_options(set, options.scoring);
      declare_nms_option(set, options.decoding);
      declare_tile_names(set, options);
      set.add("ignore-unlisted", options.ignore_unlisted,
              "Pass over detections in images that TRUTH does not have");
      break;
    case Command::import_weights:
      declare_classes(set, options.labels, "DOTA's for 15, 16 or 18 classes, and ship for one");
      declare_input_options(set, options.preprocessing, "as the reference trains");
      declare_resize_option(set, options.preprocessing, "stretch");
      break;
    case Command::example:
      break;
  }
}

Preprocessing overridden(Preprocessing stored, const Options& options, const OptionSet& set) {
  const Preprocessing& given = options.preprocessing;
  const auto take = [&]<typename Field>(Field& field, const Field& users) {
    if (set.given(users)) {
      field = users;
    }
  };
  if (set.given(given.tiling.size) && given.tiling.size != stored.tiling.size) {
    stored.tiling.size = given.tiling.size;
    stored.tiling.overlap = usual_overlap(given.tiling.size);
  }
  stored.tiles_large_scenes = !set.given(given.tiling.size);
  if (set.given(given.tiling.overlap)) {
    stored.large_scene_overlap = given.tiling.overlap;
  }
  take(stored.tiling.overlap, given.tiling.overlap);
  take(stored.tiling.scales, given.tiling.scales);
  take(stored.image_size, given.image_size);
  take(stored.resize, given.resize);
  take(stored.format.bands, given.format.bands);
  take(stored.format.range, given.format.range);
  if (stored.tiling.size == 0 && set.given(given.tiling.scales) &&
      given.tiling.scales != Tiling().scales) {
    throw InputError("--scales needs tiles; give --tile-size too");
  }
  require_valid(stored);
  return stored;
}

ModelSpec shared_spec(const Job& job, const Options& options, const OptionSet& set) {
  const std::vector<ModelFile>& models = job.models;
  const auto spec_of = [&](const ModelFile& model) {
    ModelSpec spec = to_model_spec(model.info, model.path);
    // The options of `train` have already gone into its models.
    if (job.command != Command::train) {
      spec.preprocessing = overridden(spec.preprocessing, options, set);
      spec.nms_iou = set.given(options.decoding.nms_iou) ? options.decoding.nms_iou : spec.nms_iou;
    }
    return spec;
  };
  ModelSpec first = spec_of(models.front());
  const Json wanted = to_model_info(first).preprocessing;
  for (const ModelFile& model : models) {
    const Json own = to_model_info(spec_of(model)).preprocessing;
    for (const auto& [key, value] : own.items()) {
      if (key != "trained_side" && key != "aspect" && key != "nms_iou" && value != wanted.at(key)) {
        throw InputError("{}: its {} is {}, but that of {} is {}; set one for all with its option",
                         model.path.string(), key, value.dump(), models.front().path.string(),
                         wanted.at(key).dump());
      }
    }
  }
  return first;
}

}  // namespace fovea::detect
