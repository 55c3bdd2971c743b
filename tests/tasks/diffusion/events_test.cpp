#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "fovea/data/batch/loader.h"
#include "fovea/data/study/read_study.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/tasks/diffusion/data/event_reader.h"
#include "fovea/tasks/diffusion/model/noise.h"
#include "fovea/tasks/diffusion/sampling/journal.h"
#include "support/helpers.h"

namespace fovea::diffusion {
namespace {

void write_datasets(const Path& path, const Fields& datasets) {
  Hdf5Writer file(path);
  for (const auto& [name, values] : datasets) {
    file.write(name, values);
  }
  file.commit();
}

void write_pair(const Path& path, std::int64_t condition, std::int64_t target) {
  write_datasets(path, {{"IC", normal_noise(Key(condition), {4, 4})},
                        {"chSpec", normal_noise(Key(target).with("target"), {4, 4})}});
}

Study study_of_events(const Path& data, const Reading& reading = {.crop = "none"},
                      EventUse use = EventUse::training) {
  return read_study(std::make_shared<EventReader>(reading, EventRules{use}),
                    {.data = {.data = data}});
}

std::set<FindingKind> kinds_found_in(const Study& study) {
  std::set<FindingKind> kinds;
  for (const Finding& finding : study.findings) {
    kinds.insert(finding.kind);
  }
  return kinds;
}

TEST(Events, TheLabelIsParsedFromTheEndOfTheName) {
  EXPECT_EQ(label_from_name("event17_2.h5", "digit"), 2);
  EXPECT_EQ(label_from_name("v1.5/event17_1.hdf5", "digit"), 1);
  EXPECT_EQ(label_from_name("event17_12.h5", "number"), 12);
  EXPECT_EQ(label_from_name("event172.h5", "last-digit"), 2);
  EXPECT_TRUE(refuses([] { label_from_name("event17_12.h5", "digit"); }, "ends in 12"));
  EXPECT_TRUE(refuses([] { label_from_name("event.h5", "digit"); }, "event.h5: the name does not"));
}

TEST(Events, CropsAreCentralOrSlices) {
  const at::Tensor field = at::arange(100 * 100).view({1, 100, 100});
  const auto cropped = [&](const char* text) {
    return apply_crop(field, parse_crop(text).value_or(Crop()), "f");
  };
  EXPECT_TRUE(at::equal(cropped("64"), field.slice(1, 18, 82).slice(2, 18, 82)));
  EXPECT_TRUE(at::equal(cropped("1:3, 5:100"), field.slice(1, 1, 3).slice(2, 5, 100)));
  EXPECT_TRUE(refuses([&] { cropped("50:101"); }, "f is 100 x 100; expected at least 101"));
  for (const char* text : {"", "0", "18,64", "5:5", "-1:4", "1:2:3", "a:b", ":4"}) {
    EXPECT_TRUE(refuses([&] { cropped(text); }, "--crop")) << text;
  }
}

TEST(Events, NothingIsCroppedUnaskedOrRescaled) {
  const ScratchFolder folder;
  const at::Tensor entropy = normal_noise(Key(0), {100, 100}).to(at::kDouble);
  for (const char* name : {"event2_0.HDF5", "event17_2.h5", "._event17_2.h5", "event3_1.h5.bak"}) {
    write_datasets(folder / name,
                   {{"IC", entropy}, {"chSpec", at::full({64, 64}, 255, at::kByte)}});
  }
  write_file(folder / "notes.txt", "not an event");
  EXPECT_TRUE(
      refuses([&] { require_no_errors(study_of_events(folder.path()).findings); }, "or a --crop"));

  // The second is what a model holds that format version 1 imported.
  for (const char* crop : {"18:82", "auto"}) {
    const Study study = study_of_events(folder.path(), {.crop = crop});
    ASSERT_EQ(study.size(), 2);
    EXPECT_EQ(study[0].name, "event17_2.h5");
    EXPECT_EQ(study[1].name, "event2_0.HDF5");
    EXPECT_EQ(study.classes.size(), 3);
    EXPECT_EQ(label_of(study[0]), 2);
    EXPECT_TRUE(at::equal(condition_of(study, 0)[0],
                          entropy.slice(0, 18, 82).slice(1, 18, 82).to(at::kFloat)));
    EXPECT_TRUE(at::equal(target_of(study, 0), at::full({1, 64, 64}, 255.0F)));
  }
}

TEST(Events, AnEmptyFolderIsRefused) {
  const ScratchFolder folder;
  EXPECT_TRUE(refuses([&] { list_event_files(folder.path(), {}); }, "no HDF5 events"));
}

TEST(Events, ThreeAxesInAFolderMustBeExplained) {
  const ScratchFolder folder;
  write_datasets(folder / "part.h5", {{"x", at::rand({3, 5, 6})}, {"y", at::rand({3, 5, 6})}});
  EXPECT_TRUE(
      refuses([&] { require_no_errors(study_of_events(folder.path()).findings); }, "--first-axis"));
  EXPECT_EQ(study_of_events(folder.path(), {.first_axis = "samples"}).size(), 3);
  EXPECT_EQ(shape_of(study_of_events(folder.path(), {.first_axis = "channels"})),
            (EventShape{3, 3, 5, 6}));
  EXPECT_EQ(shape_of(study_of_events(folder / "part.h5")), (EventShape{1, 1, 5, 6}));
}

TEST(Events, ThoseOfOneConditionAreOneGroup) {
  const ScratchFolder folder;
  for (std::int64_t event = 0; event < 30; ++event) {
    write_pair(folder / fmt::format("event{}_{}.h5", event / 3, event % 3), event / 3, event);
  }
  const Study study = study_of_events(folder.path());
  EXPECT_TRUE(study.findings.empty());
  for (std::int64_t event = 1; event < 30; ++event) {
    EXPECT_EQ(study[event].group == study[event - 1].group, event % 3 != 0);
    EXPECT_EQ(study[event].whole_content == study[event - 1].whole_content, event % 3 != 0);
  }
}

TEST(Events, AConditionThatMostShareTiesNoneTogether) {
  const ScratchFolder folder;
  for (std::int64_t event = 0; event < 6; ++event) {
    write_pair(folder / fmt::format("{}.hdf5", static_cast<char>('a' + event)), event / 5, event);
  }
  const Study study = study_of_events(folder.path());
  EXPECT_NE(study[0].group, study[1].group);
  EXPECT_EQ(study[0].whole_content, 0);
  EXPECT_NE(study_of_events(folder.path(), {}, EventUse::evaluation)[0].whole_content, 0);
}

TEST(Events, ADuplicateHasBothFieldsAlikeEvenIfTurned) {
  const ScratchFolder folder;
  for (std::int64_t event = 0; event < 6; ++event) {
    write_pair(folder / fmt::format("event{}_{}.h5", event, event % 3), event, 0);
  }
  EXPECT_TRUE(study_of_events(folder.path()).findings.empty());

  const Study plain = study_of_events(folder.path());
  write_datasets(folder / "event9_1.h5", {{"IC", condition_of(plain, 1)[0].rot90()},
                                          {"chSpec", target_of(plain, 1)[0].rot90()}});
  const Study turned = study_of_events(folder.path());
  EXPECT_EQ(kinds_found_in(turned), std::set{FindingKind::near_duplicate});
  EXPECT_EQ(turned[6].group, turned[1].group);

  write_pair(folder / "event9_0.h5", 1, 0);
  EXPECT_TRUE(kinds_found_in(study_of_events(folder.path())).contains(FindingKind::label_conflict));
}

TEST(Events, ManyThreadsReadManyFilesWithoutKeepingThemOpen) {
  const ScratchFolder folder;
  for (std::int64_t part = 0; part < 20; ++part) {
    const at::Tensor rows = at::arange(3 * part, 3 * (part + 1)).view({3, 1, 1, 1});
    write_datasets(folder / fmt::format("part{:02}.h5", part),
                   {{"x", rows.expand({3, 2, 5, 5})}, {"y", -rows.expand({3, 1, 5, 5})}});
  }
  const auto open_files = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto before = open_files();
  const Study study = study_of_events(folder.path());
  const std::vector<std::int64_t> order = Random(Key(0)).permutation(60);
  const auto events = event_dataset(study, order);
  Loader loader(*events, evaluation_plan(60, 1, 0), 4);
  for (const std::int64_t event : order) {
    const Batch batch = loader.next().value_or(Batch());
    EXPECT_TRUE(at::equal(batch["condition"], at::full({1, 2, 5, 5}, event, at::kFloat)));
    EXPECT_TRUE(at::equal(batch["target"], at::full({1, 1, 5, 5}, -event, at::kFloat)));
  }
  EXPECT_LE(open_files(), before + 4);
}

TEST(SampleJournal, CarriesOnFromWhereverItWasCut) {
  const ScratchFolder folder;
  const Path path = folder / "journal";
  const Json job = {{"seed", 1}};
  const at::Tensor samples = normal_noise(Key(0), {3, 2});
  SampleJournal(path, job, {2}, false).append(samples);
  const std::string whole = read_file(path);
  const auto first_line = static_cast<std::int64_t>(whole.find('\n')) + 1;
  for (std::int64_t cut = 0; cut <= std::ssize(whole); cut += 3) {
    std::filesystem::resize_file(path, cut);
    SampleJournal journal(path, job, {2}, false);
    ASSERT_EQ(journal.size(), std::max<std::int64_t>(cut - first_line, 0) / 16);
    journal.append(samples.slice(0, journal.size()));
    EXPECT_TRUE(at::equal(journal.read(0, 3), samples));
    ASSERT_EQ(read_file(path), whole);
  }
  std::string damaged = whole;
  ++damaged[first_line + 17];
  write_file(path, damaged);
  EXPECT_EQ(SampleJournal(path, job, {2}, false).size(), 1);
}

TEST(SampleJournal, ServesOneJobAndOneProcess) {
  const ScratchFolder folder;
  const auto size_for = [&](int seed, bool overwrite) {
    return SampleJournal(folder / "journal", {{"seed", seed}}, {2}, overwrite).size();
  };
  {
    SampleJournal journal(folder / "journal", {{"seed", 1}}, {2}, false);
    journal.append(at::ones({3, 2}));
    EXPECT_TRUE(refuses([&] { size_for(1, true); }, "another process"));
  }
  EXPECT_TRUE(refuses([&] { size_for(2, false); }, "--overwrite"));
  EXPECT_EQ(size_for(1, true), 3);
  EXPECT_EQ(size_for(2, true), 0);
}

}  // namespace
}  // namespace fovea::diffusion
