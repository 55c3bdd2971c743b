#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/data/batch/loader.h"
#include "fovea/tasks/diffusion/data/training_data.h"
#include "fovea/tasks/diffusion/denoising.h"
#include "fovea/tasks/diffusion/journal.h"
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
  write_datasets(path, {{"IC", at::full({4, 4}, condition, at::kFloat)},
                        {"chSpec", at::full({4, 4}, target, at::kFloat)}});
}

TrainingData training_data_of(const DataOptions& data, Reading reading = {}) {
  const TrainingFiles files = list_training_files(data);
  settle_reading(reading, paths_of(files.files));
  return read_training_data(files, data, reading, {}, 0);
}

std::set<FindingKind> kinds_found_in(const TrainingData& data) {
  std::set<FindingKind> kinds;
  for (const Finding& finding : data.set.findings) {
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

TEST(Events, TheHeavyIonLayoutNeedsNoOptionsAndNothingIsRescaled) {
  const ScratchFolder folder;
  const at::Tensor entropy = normal_noise(Key(0), {100, 100}).to(at::kDouble);
  for (const char* name : {"event2_0.HDF5", "event17_2.h5", "._event17_2.h5", "event3_1.h5.bak"}) {
    write_datasets(folder / name,
                   {{"IC", entropy}, {"chSpec", at::full({64, 64}, 255, at::kByte)}});
  }
  write_file(folder / "notes.txt", "not an event");
  const TrainingData data = training_data_of({.data = folder.path()});
  EXPECT_EQ(data.split_table().samples,
            (std::vector<std::string>{"event17_2.h5", "event2_0.HDF5"}));
  EXPECT_EQ(data.set.label_count, 3);
  EXPECT_EQ(data.set.events[0].label, 2);
  const Fields fields = data.set.read(0);
  EXPECT_TRUE(
      at::equal(fields["condition"][0], entropy.slice(0, 18, 82).slice(1, 18, 82).to(at::kFloat)));
  EXPECT_TRUE(at::equal(fields["target"], at::full({1, 64, 64}, 255.0F)));
}

TEST(Events, AnEmptyFolderIsRefused) {
  const ScratchFolder folder;
  EXPECT_TRUE(refuses([&] { list_event_files(folder.path()); }, "no HDF5 events"));
}

TEST(Events, ThreeAxesInAFolderMustBeExplained) {
  const ScratchFolder folder;
  write_datasets(folder / "part.h5", {{"x", at::rand({3, 5, 6})}, {"y", at::rand({3, 5, 6})}});
  const DataOptions data{.data = folder.path()};
  EXPECT_TRUE(refuses([&] { require_sound(training_data_of(data).set); }, "--first-axis"));
  EXPECT_EQ(training_data_of(data, {.first_axis = "samples"}).set.size(), 3);
  EXPECT_EQ(training_data_of(data, {.first_axis = "channels"}).set.shape, (EventShape{3, 3, 5, 6}));
  EXPECT_EQ(training_data_of({.data = folder / "part.h5"}).set.shape, (EventShape{1, 1, 5, 6}));
}

TEST(Events, OneConditionStaysOnOneSideOfTheSplit) {
  const ScratchFolder folder;
  for (std::int64_t event = 0; event < 30; ++event) {
    write_pair(folder / fmt::format("event{}_{}.h5", event / 3, event % 3), event / 3, event);
  }
  const TrainingData data = training_data_of({.data = folder.path()});
  EXPECT_TRUE(data.set.findings.empty());
  EXPECT_EQ(data.indices_in(Subset::val).size(), 6);
  for (std::size_t event = 0; event < 30; ++event) {
    EXPECT_EQ(data.subsets[event], data.subsets[event / 3 * 3]);
  }
}

TEST(Events, TwinsLeaksAndRareLabelsAreFound) {
  const ScratchFolder folder;
  for (std::int64_t event = 0; event < 6; ++event) {
    write_pair(folder / fmt::format("train/event{}_{}.h5", event, event % 3), event, 0);
  }
  write_pair(folder / "val/event9_0.h5", 9, 0);
  const DataOptions data{.data = folder.path()};
  using enum FindingKind;
  EXPECT_TRUE(kinds_found_in(training_data_of(data)).empty());
  EXPECT_EQ(kinds_found_in(training_data_of(data, {.label_count = 4})), std::set{rare_class});
  write_pair(folder / "val/event9_0.h5", 1, 7);
  EXPECT_EQ(kinds_found_in(training_data_of(data)), std::set{split_leak});
  write_pair(folder / "val/event9_0.h5", 1, 0);
  EXPECT_EQ(kinds_found_in(training_data_of(data)),
            (std::set{duplicate, label_conflict, split_leak}));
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
  const TrainingData data = training_data_of({.data = folder.path(), .val_fraction = 0});
  SampleCache no_cache(0);
  const std::vector<std::int64_t> order = Random(Key(0)).permutation(60);
  const EventDataset events(data.set, order, no_cache);
  Loader loader(events, evaluation_plan(60, 1, 0), 4);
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
