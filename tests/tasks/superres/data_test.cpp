#include <ATen/ATen.h>

#include <set>

#include "fovea/data/study/read_study.h"
#include "fovea/io/image/image.h"
#include "fovea/tasks/superres/data/patches.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/task.h"
#include "support/helpers.h"

namespace fovea::superres {
namespace {

void write_random_png(const Path& path, std::int64_t height, std::int64_t width,
                      std::int64_t channels = 1) {
  write_png(path, at::randint(256, {height, width, channels}, at::kByte));
}

/// What `train` reads, before it splits anything off.
struct ReadPairs {
  Options options;
  Study study;

  ReadPairs(Options given, const DataOptions& data)
      : options(std::move(given)),
        study(read_study(std::make_shared<PairReader>(options, Job{.data = data}),
                         {.data = data, .cache_mb = 16})) {}

  Convention convention() const { return study.reader<PairReader>().convention(); }

  std::vector<std::string> names_in(Subset subset) const {
    std::vector<std::string> names;
    for (const Case& listed : study.cases) {
      if (listed.subset.value_or(Subset::train) == subset) {
        names.push_back(listed.name);
      }
    }
    return names;
  }
};

struct FolderPatches {
  ReadPairs read;
  PatchDataset patches;

  FolderPatches(const Path& folder, const PatchSettings& settings)
      : read({.scales = settings.scales}, {.data = folder}),
        patches(pairs_of(read.study, read.options, {}), {{}}, settings) {}

  Fields get(const Draw& draw) const { return patches.get(draw); }
};

/// Patches of one image, whose measured HR is its LR with each pixel repeated.
FolderPatches patches_of(const ScratchFolder& folder, const at::Tensor& low,
                         const PatchSettings& settings) {
  write_png(folder / "LR/a.png", low.unsqueeze(2).to(at::kByte));
  write_png(folder / "HR/a.png",
            low.repeat_interleave(2, 0).repeat_interleave(2, 1).unsqueeze(2).to(at::kByte));
  return {folder.path(), settings};
}

Draw numbered_draw(std::int64_t number, std::int64_t batch = 0) {
  return {.training = true, .key = Key(number), .batch_key = Key(batch)};
}

using Names = std::vector<std::string>;

TEST(SuperresLayout, Div2kValidatesOnTheNumbersAskedFor) {
  const ScratchFolder folder;
  for (const int number : {1, 790, 791, 800, 801, 810, 811}) {
    const std::string part = number > 800 ? "DIV2K/DIV2K_valid_" : "DIV2K/DIV2K_train_";
    write_random_png(folder / fmt::format("{}HR/{:04}.png", part, number), 30, 33);
    write_random_png(folder / fmt::format("{}LR_bicubic/X3/{:04}x3.png", part, number), 10, 11);
  }
  const ReadPairs usual({}, {.data = folder.path()});
  EXPECT_EQ(usual.options.scales, std::vector{3});
  EXPECT_EQ(usual.convention(), Convention::rgb);
  EXPECT_EQ(usual.names_in(Subset::train).size(), 4);
  EXPECT_EQ(usual.names_in(Subset::val), (Names{"0801.png", "0810.png"}));
  EXPECT_EQ(usual.study[0].file(low_role(3)).filename(), "0001x3.png");

  for (const DataOptions& own : {DataOptions{.data = folder.path(), .val_fraction = 0},
                                 DataOptions{.data = folder.path(), .folds = 2}}) {
    const ReadPairs yielded({}, own);
    EXPECT_EQ(yielded.names_in(Subset::train), usual.names_in(Subset::train));
    EXPECT_TRUE(yielded.names_in(Subset::val).empty());
  }
  write_file(folder / "split.csv", "sample,subset\n0801.png,train\n0811.png,train\n0001.png,val\n");
  const ReadPairs split({}, {.data = folder.path(), .split = folder / "split.csv"});
  EXPECT_EQ(split.names_in(Subset::train), (Names{"0801.png", "0811.png"}));

  const DataOptions inner{.data = folder / "DIV2K"};
  const ReadPairs irl({.train_numbers = "1-790", .val_numbers = "791-800"}, inner);
  EXPECT_EQ(irl.names_in(Subset::train), (Names{"0001.png", "0790.png"}));
  EXPECT_EQ(irl.names_in(Subset::val), (Names{"0791.png", "0800.png"}));
  EXPECT_TRUE(refuses(
      [&] { const ReadPairs read({.train_numbers = "1-800", .val_numbers = "791-800"}, inner); },
      "overlap"));
  EXPECT_TRUE(
      refuses([&] { const ReadPairs read({.val_numbers = "900-910"}, inner); }, "no image's name"));
  EXPECT_TRUE(refuses([&] { const ReadPairs read({.val_numbers = "9-1"}, inner); }, "not a range"));
}

TEST(SuperresLayout, SplitFoldersAndBenchmarksAreRecognised) {
  const ScratchFolder folder;
  for (const char* name : {"own/train/a", "own/train/b", "own/val/a", "sets/B100/HR/a"}) {
    write_random_png(folder / (std::string(name) + ".png"), 20, 20);
  }
  write_random_png(folder / "sets/B100/LR_bicubic/X2/ax2.png", 10, 10);
  EXPECT_EQ(ReadPairs({}, {.data = folder / "own"}).names_in(Subset::val), Names{"val/a.png"});
  const ReadPairs both({}, {.data = folder / "own/train", .val = folder / "sets/B100"});
  EXPECT_EQ(both.names_in(Subset::val), Names{"val:a.png"});
  EXPECT_EQ(both.convention(), Convention::benchmark);
  EXPECT_TRUE(refuses([&] { list_pairs(folder / "sets", {}, {2}); }, "an LR image among the HR"));
}

TEST(SuperresLayout, EveryBadPairIsNamedAtOnce) {
  const ScratchFolder folder;
  for (const char* name : {"good", "lonely", "wide", "twice", "odd"}) {
    write_random_png(folder / fmt::format("high/{}.png", name), 41, 40);
  }
  for (const char* name : {"good_x2", "stray", "twice", "twicex2"}) {
    write_random_png(folder / fmt::format("low/{}.png", name), 20, 20);
  }
  write_random_png(folder / "low/wide.png", 20, 21);
  write_tiff(folder / "low/odd.tif", at::zeros({20, 20, 5}, at::kByte));
  const ReadPairs data({.scales = {2}, .low_res = folder / "low"}, {.data = folder / "high"});
  for (const char* part :
       {"lonely.png: it has no LR image", "stray.png: no HR image",
        "wide.png: it is 21 x 20, but at x2 the 40 x 41 HR image needs 20 x 20",
        "each could belong to twice.png", "odd.tif: the number of channels is 5"}) {
    EXPECT_TRUE(refuses([&] { require_no_errors(data.study.findings); }, part));
  }
}

TEST(SuperresLayout, AnImageTooSmallToScoreIsOnlyForTraining) {
  const ScratchFolder folder;
  write_random_png(folder / "large.png", 24, 24);
  write_random_png(folder / "tiny.png", 12, 24);
  const ReadPairs read({}, {.data = folder.path()});
  EXPECT_EQ(read.study[0].use, CaseUse::any);
  EXPECT_EQ(read.study[1].use, CaseUse::training);
}

TEST(SuperresPatches, ThePairSharesItsPlaceAndItsView) {
  const ScratchFolder folder;
  const FolderPatches patches =
      patches_of(folder, at::arange(12).view({3, 4}), {.window = 2, .channels = 1});
  std::set<std::vector<float>> seen;
  for (int number = 0; number < 600; ++number) {
    const Fields sample = patches.get(numbered_draw(number));
    const at::Tensor low = sample["low"].contiguous();
    ASSERT_TRUE(sample["high"].equal(low.repeat_interleave(2, 1).repeat_interleave(2, 2)));
    seen.emplace(low.data_ptr<float>(), low.data_ptr<float>() + 4);
  }
  EXPECT_EQ(seen.size(), 2 * 3 * 8);
}

TEST(SuperresPatches, NoiseIsRoundedClippedAndOnlyOnTheInput) {
  const ScratchFolder folder;
  at::Tensor low = at::full({64, 64}, 100);
  low.slice(0, 48) = 255;
  const Fields sample =
      patches_of(folder, low, {.window = 64, .channels = 1, .augment = false, .noise = 5})
          .get(numbered_draw(1));
  EXPECT_NEAR(sample["low"].slice(1, 0, 48).std().item<double>(), 5, 0.25);
  EXPECT_TRUE(sample["low"].equal(sample["low"].round()));
  EXPECT_EQ(sample["low"].max().item<double>(), 255);
  EXPECT_EQ(sample["high"].min().item<double>(), 100);
}

TEST(SuperresPatches, GradientSamplingFollowsTheSquaredResponse) {
  const ScratchFolder folder;
  at::Tensor low = at::zeros({17, 26});
  low[4][12] = 100;
  low[12][20] = 200;
  const FolderPatches patches =
      patches_of(folder, low, {.window = 8, .channels = 1, .augment = false, .by_gradient = true});
  std::map<int, int> counts;
  for (int number = 0; number < 1000; ++number) {
    ++counts[patches.get(numbered_draw(number))["low"][0][4][4].item<int>()];
  }
  EXPECT_EQ(counts.size(), 2);
  EXPECT_NEAR(counts[200], 800, 40);
}

TEST(SuperresPatches, EachBatchHasOneOfTheScales) {
  const ScratchFolder folder;
  write_random_png(folder / "a.png", 30, 30);
  const FolderPatches patches(folder.path(), {.scales = {2, 3, 4}, .window = 5});
  std::set<std::int64_t> sides;
  for (int batch = 0; batch < 30; ++batch) {
    const Fields first = patches.get(numbered_draw(0, batch));
    EXPECT_EQ(first["low"].sizes(), at::IntArrayRef({3, 5, 5}));
    EXPECT_EQ(first["high"].sizes(), patches.get(numbered_draw(batch + 1, batch))["high"].sizes());
    sides.insert(first["high"].size(1));
  }
  EXPECT_EQ(sides, (std::set<std::int64_t>{10, 15, 20}));
}

TEST(SuperresTask, AnEpochHasItsStepsForAnyNumberOfImagesAndShowsThemEvenly) {
  const auto network =
      std::make_shared<Network>(Architecture{.blocks = 0, .width = 2}, 255, div2k_mean());
  for (const std::int64_t images : {1, 7, 100}) {
    const SuperresTask task(network, table_dataset({{"low", at::zeros(images)}}),
                            {.batch_size = 4, .steps_per_epoch = 5});
    const at::Tensor counts = at::tensor(task.epoch_order(0, Key(3))).bincount({}, images);
    EXPECT_EQ(counts.sum().item<int>(), 20);
    EXPECT_LE((counts.max() - counts.min()).item<int>(), 1);
  }
}

}  // namespace
}  // namespace fovea::superres
