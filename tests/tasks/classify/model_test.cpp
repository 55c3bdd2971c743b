#include <ATen/ATen.h>

#include <set>

#include "fovea/data/study/read_study.h"
#include "fovea/tasks/classify/data/augmentation.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/tasks/classify/task.h"
#include "fovea/train/run/weights.h"
#include "support/helpers.h"

namespace fovea::classify {
namespace {

std::int64_t values_under(const Network& network, const std::string& prefix) {
  std::int64_t count = 0;
  for (const auto& parameter : network.named_parameters()) {
    count += parameter.key().starts_with(prefix) ? parameter.value().numel() : 0;
  }
  return count;
}

ModelSpec ct_spec(const std::string& backbone, const std::string& window) {
  ModelOptions options{.model = backbone, .head = "max", .image_size = 4, .window = window};
  choose_the_rest(options);
  return make_spec(options, head_ct_labels(), true, {});
}

Image ct_image(const at::Tensor& hounsfield, bool inverted = false) {
  return {.pixels = hounsfield.unsqueeze(0).unsqueeze(3), .dicom = DicomInfo{.inverted = inverted}};
}

TEST(ClassifyNetwork, TheThyroidModelsHaveThePublishedSizes) {
  const Network fusion({.backbone = "resnet152", .table_inputs = 6});
  EXPECT_EQ(values_under(fusion, ""), 60'256'322);
  EXPECT_EQ(values_under(fusion, "") - values_under(fusion, "antibody_net."), 58'147'906);
  EXPECT_EQ(take_prefix(state_of(fusion), "antibody_net.").size(), 6U);
  EXPECT_EQ(state_of(fusion).at("antibody_net.Ab_fc1.weight").sizes().vec(),
            (std::vector<std::int64_t>{2048, 1024}));
}

TEST(ClassifyNetwork, TheSliceHeadsHaveThePublishedWidths) {
  for (const auto& [backbone, features, first] :
       {std::tuple("densenet169", 208, "features.conv0.weight"),
        std::tuple("densenet161", 552, "features.conv0.weight"),
        std::tuple("seresnext101_32x4d", 256, "features.layer0.conv1.weight")}) {
    const StateDict state = state_of(Network(ct_spec(backbone, "learned").architecture));
    EXPECT_EQ(state.at("classifier.weight").sizes().vec(),
              (std::vector<std::int64_t>{6, features}));
    EXPECT_EQ(state.at("features.wso_conv.weight").sizes().vec(),
              (std::vector<std::int64_t>{3, 1, 1, 1}));
    EXPECT_TRUE(state.contains(first));
  }
}

TEST(ClassifyNetwork, LearnedWindowsStartAboveAHalfAtTheirCentre) {
  const Network network(ct_spec("resnet18", "learned").architecture);
  const at::Tensor values = network.learned_windows(at::tensor({40.F, 80.F}).reshape({1, 1, 1, 2}));
  EXPECT_NEAR(values[0][0][0][0].item<float>(), 0.622459, 1e-6);
  EXPECT_NEAR(values[0][1][0][1].item<float>(), 0.622459, 1e-6);
  EXPECT_NEAR(values[0][2][0][1].item<float>(), 1 / (1 + std::exp(-0.6)), 1e-6);
}

TEST(ClassifyImages, FixedWindowsFollowDicomOnASquarePaddedWithTheCorner) {
  const Preprocessing steps = ct_spec("resnet18", "fixed").images;
  const at::Tensor slice = at::tensor({20.F, 0.F, 40.F, 79.F}).repeat({2, 1});
  const at::Tensor input = prepare_image(ct_image(slice), steps);
  EXPECT_TRUE(input[0][1].narrow(0, 1, 3).allclose(at::tensor({0.F, 0.506329F, 1.F}), 0, 1e-6));
  EXPECT_NEAR(input[2][2][3].item<float>(), (79 - 599.5) / 2799 + 0.5, 1e-6);
  EXPECT_TRUE(input[0][3].allclose(at::full({4}, 20.0 / 79)));
  EXPECT_TRUE(prepare_image(ct_image(slice, true), steps).allclose(1 - input));
}

TEST(ClassifyImages, FullDepthAndFractionalWindowsSurvive) {
  const at::Tensor counts = at::tensor({1000, 1001, 1000, 1001}).reshape({1, 2, 2, 1});
  const at::Tensor deep =
      prepare_image({.pixels = counts.to(at::kUInt16), .full_scale = 65535},
                    {.size = 2, .mean = {1000.0 / 65535}, .standard_deviation = {1.0 / 65535}});
  EXPECT_TRUE(deep[2][0].allclose(at::tensor({0.F, 1.F}), 0, 1e-3));

  const Image windowed{.pixels = at::full({1, 2, 2, 1}, 10.F),
                       .dicom = DicomInfo{.window_center = 10.25, .window_width = 3.5}};
  EXPECT_NEAR(prepare_image(windowed, {.size = 2})[0][0][0].item<float>(), 0.6, 1e-6);
}

TEST(ClassifyImages, ASliceCanBeStandardisedByItself) {
  const at::Tensor input =
      prepare_image(ct_image(at::tensor({0.F, 200.F}).repeat({2, 1})),
                    {.size = 2, .channels = 1, .window = "learned", .per_image = true});
  EXPECT_TRUE(input[0][1].allclose(at::tensor({-1.F, 1.F})));
}

TEST(ClassifyImages, AnUnevenZoomKeepsTheCentreAndExposesTheMinimum) {
  const at::Tensor slice = at::full({40, 40, 1}, 30.F);
  slice.narrow(0, 18, 4).narrow(1, 18, 4).fill_(500);
  slice[0][20].fill_(-1000);
  const at::Tensor moved =
      ct_augmentation(slice, 40, {.offset_hu = 5, .row_zoom = 1.4, .column_zoom = 0.7}).squeeze(2);
  const at::Tensor centre = (moved > 200).nonzero().to(at::kFloat).mean(0);
  EXPECT_TRUE(centre.allclose(at::tensor({19.5F, 19.5F})));
  EXPECT_EQ(moved[20][0].item<float>(), -995);
  EXPECT_EQ(moved[0][10].item<float>(), 35);
}

TEST(ClassifyImages, CtDrawsSpanThePublishedRanges) {
  Random random(Key(3));
  std::vector<double> values;
  for (int count = 0; count < 3000; ++count) {
    const CtDraw draw = draw_ct_augmentation(random);
    values.insert(values.end(), {draw.offset_hu, draw.degrees, draw.shift_x, draw.shift_y,
                                 draw.row_zoom, draw.column_zoom / draw.row_zoom});
  }
  const at::Tensor draws = at::tensor(values).reshape({-1, 6});
  EXPECT_TRUE(draws.amin(0).allclose(at::tensor({-15.0, -30.0, -10.0, -10.0, 0.8, 0.8}), 0.005));
  EXPECT_TRUE(draws.amax(0).allclose(at::tensor({15.0, 29.0, 9.0, 9.0, 1.2, 1.2}), 0.005));
}

TEST(ClassifyImages, LightAugmentationKeepsMostOfAWideImageAndMirrorsHalf) {
  const at::Tensor ramp = at::linspace(0, 1, 300).repeat({50, 1}).unsqueeze(2);
  int mirrored = 0;
  for (int seed = 0; seed < 200; ++seed) {
    Random random{Key(seed)};
    const at::Tensor row = light_augmentation(ramp, 50, true, true, random)[0];
    const auto span = (row[-1] - row[0]).item<float>();
    EXPECT_GT(std::abs(span), 0.64);
    mirrored += span < 0 ? 1 : 0;
  }
  EXPECT_NEAR(mirrored, 100, 25);
}

TEST(ClassifyImages, UltrasoundAugmentationRotatesOntoBlackAndJitters) {
  const at::Tensor grey = at::full({40, 40, 3}, 100, at::kByte);
  std::vector<at::Tensor> results(100);
  for (std::int64_t seed = 0; seed < std::ssize(results); ++seed) {
    Random random{Key(seed)};
    results[seed] =
        ultrasound_augmentation(grey, 16, 255, true, random).select(2, 0).to(at::kFloat);
  }
  const at::Tensor all = at::stack(results);
  const at::Tensor centres = all.select(1, 8).select(1, 8);
  EXPECT_NEAR(centres.min().item<float>(), 60, 8);
  EXPECT_NEAR(centres.max().item<float>(), 140, 10);
  EXPECT_GT((all.select(1, 0).select(1, 0) < centres * 0.5).sum().item<int>(), 75);
}

TEST(ClassifyImages, TheCentreCropMapsBackOntoTheImage) {
  const Warp back = input_to_image({.size = 224, .fit = "crop"}, 512, 1024);
  EXPECT_DOUBLE_EQ(back({0, 0}).x, 288);
  EXPECT_DOUBLE_EQ(back({224, 224}).y, 480);
  EXPECT_DOUBLE_EQ(input_to_image({.size = 10, .fit = "pad"}, 20, 40)({5, 0}).y, -10);
}

TEST(ClassifyImages, ALargeImageIsDecodedForValidationOnceAndWhole) {
  const ScratchFolder folder;
  const Path file = folder / "data/a/1.png";
  write_png(file, (at::arange(650 * 660) * 37 % 251).reshape({650, 660, 1}).to(at::kByte));
  const Study study =
      read_study(std::make_shared<LabelledImageReader>(ReaderSettings{.input_side = 16}),
                 {.data = {.data = folder / "data"}, .cache_mb = 4});
  const FitPlan plan{.spec = {.images = {.size = 16}}, .training = {0}, .validation = {0}};
  const at::Tensor expected = prepare_image(read_image(file), plan.spec.images);
  const ValidationFrames validation(study, plan);
  EXPECT_TRUE(validation.get({})["image"].equal(expected));
  std::filesystem::remove(file);
  EXPECT_TRUE(validation.get({})["image"].equal(expected));
  EXPECT_EQ(TrainingImages(study, plan).get({.training = true})["image"].sizes(), expected.sizes());
}

TEST(ClassifyImages, TrainingDrawsEveryFrameUnlessToldToTakeTheFirst) {
  const auto clip = std::make_shared<const Image>(
      Image{.pixels = at::arange(4, at::kByte).reshape({4, 1, 1, 1}).repeat({1, 2, 2, 1}),
            .full_scale = 255});
  const Study study = study_in_memory(
      std::make_shared<LabelledImageReader>(),
      {{.images = {{kMainImage, {.held = clip}}}, .detail = Record(), .classes = {0}}});
  for (const auto& [frames, expected] : {std::pair("all", 4U), std::pair("first", 1U)}) {
    const FitPlan plan{.spec = {.images = {.size = 2, .frames = frames}}, .training = {0}};
    std::set<float> seen;
    for (std::int64_t step = 0; step < 40; ++step) {
      seen.insert(TrainingImages(study, plan)
                      .get({.training = true, .key = Key(step)})["image"]
                      .max()
                      .item<float>());
    }
    EXPECT_EQ(seen.size(), expected);
  }
}

TEST(ClassifyImages, TheFramesOfAClipShareOneDecoding) {
  int decodings = 0;
  const FrameRows rows({50, 1, 50}, [&](std::int64_t) {
    ++decodings;
    return Image();
  });
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    rows.image(rows[row].item);
  }
  EXPECT_EQ(rows.size(), 101);
  EXPECT_EQ(decodings, 3);
}

TEST(ClassifySpec, SurvivesItsMetadataAndRefusesDamage) {
  ModelSpec spec = ct_spec("resnet18", "fixed");
  spec.table.columns = {{"age", true, 50, 9}, {"sex", false, 0, 1, {"f", "m"}}};
  spec.architecture.table_inputs = 3;
  ModelInfo info = to_model_info(spec);
  EXPECT_EQ(to_model_info(to_model_spec(info, "m")), info);
  info.preprocessing["image_size"] = 1'000'000;
  EXPECT_TRUE(refuses([&] { to_model_spec(info, "m"); }, "m: the model's metadata contradict"));
  info.preprocessing["mean"] = "high";
  EXPECT_TRUE(refuses([&] { to_model_spec(info, "m"); }, "m: the model's metadata are damaged"));
}

}  // namespace
}  // namespace fovea::classify
