#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/data/study/read_study.h"
#include "fovea/data/study/split/leaks.h"
#include "fovea/data/transform/transforms.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using FileLists = std::vector<std::vector<std::string>>;

FileLists files_of_kind(const Findings& findings, FindingKind kind) {
  FileLists lists;
  for (const Finding& finding : findings) {
    if (finding.kind == kind) {
      lists.push_back(finding.files);
    }
  }
  return lists;
}

class ListedReader : public Reader {
 public:
  explicit ListedReader(Cases cases) : cases_(std::move(cases)) {}
  Listing list(const Path& /*data*/, bool /*is_validation*/) override { return {cases_}; }

 private:
  Cases cases_;
};

at::Tensor noise_of(std::int64_t seed, std::int64_t side = 8) {
  return normal_noise(Key(seed), {side, side, 1});
}

Case held_case(std::string name, const at::Tensor& pixels, std::string label = "") {
  const auto image = std::make_shared<Image>(Image{.pixels = pixels.contiguous().unsqueeze(0)});
  return {.name = std::move(name),
          .images = {{kMainImage, {.held = image}}},
          .label = std::move(label)};
}

Study study_of(Cases cases, DataOptions data = {}) {
  data.data = ".";
  return read_study(std::make_shared<ListedReader>(std::move(cases)), {.data = data});
}

/// Patients of one to four cases, some of which repeat another's image.
Cases random_cases(Random& random) {
  Cases cases;
  for (int patient = 0; patient < 40; ++patient) {
    for (std::int64_t image = random.integer(1, 5); image > 0; --image) {
      const std::int64_t seed = random.chance(0.03) ? random.integer(0, 100) : std::ssize(cases);
      cases.push_back(held_case(fmt::format("patient{}/{}.png", patient, image),
                                noise_of(seed).rot90(random.integer(0, 4), {0, 1})));
      cases.back().label_checksum = seed;
    }
  }
  return cases;
}

/// By what random_cases() made, and not by the study's groups.
void expect_no_relatives_apart(const Study& study, const Partition& partition) {
  std::map<std::string, std::set<Subset>> sides;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    if (const std::optional<Subset> subset = partition.subsets[index]) {
      sides[split(study[index].name, '/').front()].insert(*subset);
      sides[std::to_string(study[index].label_checksum)].insert(*subset);
    }
  }
  for (const auto& [key, subsets] : sides) {
    EXPECT_EQ(subsets.size(), 1) << key;
  }
}

TEST(Study, GivesFactsAndListsEveryBadFile) {
  const ScratchFolder folder;
  const at::Tensor pixels = at::tensor({1, 1, 1, 255, 3, 3, 3, 0}).to(at::kByte).view({1, 2, 4});
  write_png(folder / "a.png", pixels);
  write_file(folder / "cut.png", read_file(folder / "a.png").substr(0, 50));
  write_tiff(folder / "nan.tif", at::tensor({1.0F, NAN}).view({1, 2, 1}));
  write_tiff(folder / "b.tif", pixels);
  Cases cases;
  for (const char* name : {"a.png", "gone.png", "cut.png", "nan.tif", "b.tif"}) {
    cases.push_back({.name = name,
                     .origin = fmt::format("list.csv:{}", cases.size() + 2),
                     .images = {{kMainImage, {folder / name}}}});
  }

  const Study study = study_of(cases);
  ASSERT_EQ(study.size(), 2);
  const ImageFacts& facts = study[0].facts();
  EXPECT_EQ(facts.sums, (std::vector<double>{4, 4, 4, 255}));
  EXPECT_EQ(std::pair(facts.minimum, facts.maximum), std::pair(1.0, 3.0));
  EXPECT_FALSE(facts.coloured);
  EXPECT_TRUE(study.image(1).pixels[0].equal(pixels));
  EXPECT_EQ(files_of_kind(study.findings, FindingKind::duplicate), (FileLists{{"a.png", "b.tif"}}));
  for (const char* cause : {"list.csv:3: ", "cut.png: truncated", "NaN"}) {
    EXPECT_TRUE(refuses([&] { require_no_errors(study.findings); }, cause));
  }
  const Study lenient = study_of(cases, {.skip_unreadable = true});
  EXPECT_FALSE(has_errors(lenient.findings));
  EXPECT_EQ(lenient.left_out.at("unreadable"), 3);
}

TEST(Study, BlankImagesAndTurnedOnesWithAnotherLabelStayApart) {
  const at::Tensor six = noise_of(1);
  const Study study =
      study_of({held_case("six", six, "6"), held_case("nine", six.rot90(2), "9"),
                held_case("blank", six * 0), held_case("void", six * 0),
                held_case("a", noise_of(2), "x"), held_case("b", noise_of(2), "y")});
  std::vector<std::int64_t> groups(study.cases.size());
  std::ranges::transform(study.cases, groups.begin(), &Case::group);
  EXPECT_EQ(groups, (std::vector<std::int64_t>{0, 1, 2, 3, 4, 4}));
  EXPECT_EQ(files_of_kind(study.findings, FindingKind::label_conflict),
            (FileLists{{"a", "b"}, {"six", "nine"}}));
}

TEST(Study, LookAlikesGetAHigherThresholdAndKeepTheirCopies) {
  const auto smooth = [](std::int64_t seed) { return resize_bilinear(noise_of(seed), 64, 64); };
  Cases cases;
  for (int image = 0; image < 30; ++image) {
    cases.push_back(held_case(std::to_string(image), smooth(-1) + 0.125 * smooth(image)));
  }
  cases.push_back(held_case("brighter", 5 + 2 * (smooth(-1) + 0.125 * smooth(7))));
  EXPECT_EQ(files_of_kind(study_of(cases).findings, FindingKind::near_duplicate),
            (FileLists{{"7", "brighter"}}));
  EXPECT_EQ(study_of(cases, {.twins = "near"}).cases.back().group, 0);
}

TEST(Study, NoSplitPartsRelatives) {
  for (int seed = 0; seed < 8; ++seed) {
    Random random{Key(seed)};
    Cases cases = random_cases(random);
    for (Case& one : cases) {
      one.subset =
          seed % 2 == 1 && random.chance(0.06) ? std::optional(Subset::test) : std::nullopt;
    }
    const auto given = std::ranges::count(cases, Subset::test, &Case::subset);
    const DataOptions data{.test_fraction = 0.1,
                           .folds = seed < 4 ? std::optional(3) : std::nullopt};
    Study study = study_of(cases, data);
    const Partition whole = partition_study(study, data, Key(seed));
    expect_no_relatives_apart(study, whole);
    EXPECT_TRUE(given == 0 || std::ssize(whole.indices(Subset::test)) == given);
    if (!data.folds) {
      EXPECT_FALSE(whole.indices(Subset::val).empty());
      continue;
    }
    Indices held_out;
    for (const Partition& fold : partition_folds(study, whole, data, Key(seed), {})) {
      expect_no_relatives_apart(study, fold);
      std::ranges::copy(fold.indices(Subset::test), std::back_inserter(held_out));
    }
    std::ranges::sort(held_out);
    EXPECT_EQ(held_out, whole.indices(Subset::train));
  }
}

TEST(Study, WhatAModelHasSeenIsNeverSplitOff) {
  for (int seed = 0; seed < 5; ++seed) {
    Random random{Key(seed)};
    Study study = study_of(random_cases(random));
    const Partition earlier = partition_study(study, {}, Key(seed));
    mark_trained_on(study, content_checksums(study, earlier.indices(Subset::train)));
    EXPECT_EQ(partition_study(study, {}, Key(seed + 1)).subsets, earlier.subsets);
    mark_trained_on(study, content_checksums(study, study.all()));
    EXPECT_TRUE(refuses([&] { partition_study(study, {}, Key(seed)); }, "too few are left"));
  }
}

TEST(Study, StoredFoldsStayAndTheRestShareWhatTheyLeave) {
  Random random{Key(1)};
  const DataOptions data{.folds = 3};
  Study study = study_of(random_cases(random), data);
  const Partition whole = partition_study(study, data, Key(1));
  const Partition first = partition_folds(study, whole, data, Key(1), {}).front();
  const std::vector<Partition> folds =
      partition_folds(study, whole, data, Key(2), {first.table(study)});
  EXPECT_EQ(folds.front().subsets, first.subsets);
  for (const std::int64_t index : study.all()) {
    EXPECT_EQ(std::ranges::count(folds, Subset::test,
                                 [&](const Partition& fold) { return fold.subsets[index]; }),
              1);
  }
}

TEST(Study, ReadsOurSplitFilesAndUsers) {
  const ScratchFolder folder;
  const Path path = folder / "split.csv";
  Cases cases;
  for (const char* name : {"cat/007.png", "=a, b\xE9.png", "dog/2.png", "cat/2.png"}) {
    cases.push_back(held_case(name, noise_of(std::ssize(cases))));
  }
  const auto placed = [&] {
    const Study study = study_of(cases, {.split = path});
    require_no_errors(study.findings);
    return placed_partition(study).subsets;
  };
  using Placed = std::vector<std::optional<Subset>>;
  const Placed ours = {Subset::train, Subset::val, Subset::test, Subset::val};
  write_split(path, Partition{ours}.table(study_of(cases)));
  EXPECT_EQ(placed(), ours);
  write_file(path, "My split\nSplit;File\nTraining;7\nValidation;C:\\x\\dog\\2.png\n");
  EXPECT_EQ(placed(), (Placed{Subset::train, Subset::val}));
  for (const auto& bad :
       std::map<std::string, std::string>{{"2.png,val", ":2: '2.png' fits both"},
                                          {"7,trian", ":2: 'trian'"},
                                          {"7,val\n007,test", ":3: "},
                                          {"7,val\n8,val", ":3: '8' is not among"},
                                          {"x,val", "no row names"}}) {
    write_file(path, "sample,subset\n" + bad.first);
    EXPECT_TRUE(refuses(placed, bad.second));
  }
}

TEST(Study, PairsFilesByTheirStems) {
  const Pairing pairing =
      pair_files({"a/x.png", "b/x.tif", "bo.png", "box2.png", "Scan.2.png", "twice.png"}, "low",
                 {"low/a/x_x2.jpg", "low/b/x.txt", "low/box2.png", "low/scan.2.bmp",
                  "low/stray.png", "low/twice.png", "low/twicex2.png"},
                 {"x2", "_x2"});
  EXPECT_EQ(pairing.partners,
            (std::vector<Path>{"low/a/x_x2.jpg", "low/b/x.txt", "", "low/box2.png",
                               "low/scan.2.bmp", "low/twice.png"}));
  EXPECT_EQ(pairing.left_over, std::vector<Path>{"low/stray.png"});
  EXPECT_EQ(files_of_kind(pairing.findings, FindingKind::bad_label),
            (FileLists{{"low/twice.png", "low/twicex2.png"}}));
}

TEST(Study, KnowsNamesThatTellSides) {
  EXPECT_TRUE(names_left_and_right({"LeftLung", "right lung", "heart"}));
  EXPECT_TRUE(names_left_and_right({"kidney_L", "kidney_R"}));
  EXPECT_FALSE(names_left_and_right({"cleft", "bright", "upright"}));
}

TEST(Findings, AThousandEqualErrorsBecomeOne) {
  Findings findings = {{FindingKind::unreadable, Severity::error, "x.png: truncated", {"x.png"}}};
  for (int row = 0; row < 1000; ++row) {
    const std::string name = fmt::format("my scan {}.png", row);
    findings.push_back({FindingKind::missing,
                        Severity::error,
                        fmt::format("labels.csv:{}: no file '{}' in images", row + 2, name),
                        {name}});
  }
  const std::vector<std::string> lines = summarize_findings(findings_from_json(to_json(findings)));
  ASSERT_EQ(lines.size(), 2);
  EXPECT_TRUE(matches_pattern(lines[1], "error (missing): 1000 *labels.csv:2: *another folder*"));
}

class CountingReader : public ListedReader {
 public:
  using ListedReader::ListedReader;
  Image decode(const Case& listed, const std::string& role,
               const ImageReadOptions& options) const override {
    ++decoded;
    return Reader::decode(listed, role, options);
  }

  mutable std::atomic<int> decoded = 0;
};

TEST(Study, PastTheCacheAStackIsDecodedOnceForAllItsFramesAndAChangeIsNoticed) {
  const ScratchFolder scratch;
  const Path stack = scratch.path() / "stack.tif";
  const Path single = scratch.path() / "single.tif";
  write_tiff(stack, normal_noise(Key(1), {20, 8, 8, 1}));
  write_tiff(single, noise_of(2));
  const auto reader =
      std::make_shared<CountingReader>(Cases{{.name = "a", .images = {{kMainImage, {stack}}}},
                                             {.name = "b", .images = {{kMainImage, {single}}}}});
  const Study study = read_study(reader, {.data = {.data = "."}, .cache_mb = 0});
  for (int frame = 0; frame < 20; ++frame) {
    EXPECT_EQ(study.image(0).frames(), 20);
  }
  EXPECT_EQ(reader->decoded, 2 + 1);

  EXPECT_TRUE(study.image(1).pixels[0].equal(noise_of(2)));
  write_tiff(single, noise_of(3));
  EXPECT_THROW(study.image(1), InputError);
}

}  // namespace
}  // namespace fovea
