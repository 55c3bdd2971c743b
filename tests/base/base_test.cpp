#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "fovea/base/files/bulk_file.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/options/config_file.h"
#include "fovea/base/random.h"
#include "fovea/base/timer.h"
#include "support/helpers.h"

namespace fovea {
namespace {

struct SampleOptions {
  int count = 3;
  double rate = 0.5;
  bool flag = false;
  std::string text;
  Path file;
  std::optional<int> size;
  std::vector<std::string> names;
  std::vector<int> scales;
  OptionSet set;

  SampleOptions() {
    set.add("count", count, "").range(1, 10);
    set.add("rate", rate, "");
    set.add("flag", flag, "");
    set.add("text", text, "");
    set.add("file", file, "");
    set.add("size", size, "");
    set.add("names", names, "");
    set.add("scales", scales, "");
  }
};

}  // namespace

TEST(Config, RoundTripsEveryKindOfValue) {
  const ScratchFolder scratch;
  SampleOptions written;
  written.rate = 1.0 / 3;
  written.flag = true;
  written.text = "a \"b\"\\\n\té";
  written.file = "/x y/caf\xE9 \xB5m";
  written.names = {"one, two", "three"};
  written.scales = {2, 4};
  write_file(scratch / "a.toml", config_text(written.set));

  SampleOptions read;
  apply_config(scratch / "a.toml", read.set);
  EXPECT_EQ(std::tie(read.rate, read.flag, read.text, read.file, read.names, read.scales),
            std::tie(written.rate, written.flag, written.text, written.file, written.names,
                     written.scales));
  read.set.suggest(read.size, 7);
  read.set.suggest(read.count, 7);
  EXPECT_EQ(read.size, 7);
  EXPECT_EQ(read.count, 3);
}

TEST(Config, PathsStartAtTheFile) {
  const ScratchFolder scratch;
  write_file(scratch / "a.toml", "\xEF\xBB\xBF# saved on Windows\r\nfile = 'data/x'\r\n");
  SampleOptions options;
  apply_config(scratch / "a.toml", options.set);
  EXPECT_EQ(options.file, scratch / "data/x");
}

TEST(Config, ErrorsNameTheLineAndTheCause) {
  const ScratchFolder scratch;
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"cuont = 2", "a.toml:2: unknown option 'cuont'; did you mean 'count'?"},
           {"count = 11", "a.toml:2: count: 11 is outside the range 1 to 10"},
           {"count = 2.5", "not a whole number"},
           {"rate = nan", "not a number"},
           {"count = [1, 2]", "takes one value"},
           {"text = word", "a.toml:2: not valid TOML"}}) {
    write_file(scratch / "a.toml", "flag = true\n" + line);
    SampleOptions options;
    EXPECT_TRUE(refuses([&] { apply_config(scratch / "a.toml", options.set); }, message));
  }
}

TEST(Random, IsSplitMix64) {
  // The published first outputs for a state of 0.
  Random random{Key()};
  EXPECT_EQ(random.bits(), 0xE220A8397B1DCDAF);
  EXPECT_EQ(random.bits(), 0x6E789E6AA1B965F4);
}

TEST(Random, KeysDependOnEveryPartAndTheirOrder) {
  std::set<std::uint64_t> keys;
  for (int seed = 0; seed < 20; ++seed) {
    for (int first = 0; first < 20; ++first) {
      for (int second = 0; second < 20; ++second) {
        keys.insert(Key(seed).with(first).with(second).bits());
      }
    }
  }
  EXPECT_EQ(keys.size(), 8000U);
  EXPECT_FALSE(Key(1).with("order") == Key(1).with("noise"));
}

TEST(Random, DistributionsHaveTheirMoments) {
  Random random(Key(3));
  const auto expect_moments = [](const std::function<double()>& draw, double mean,
                                 double variance) {
    constexpr int count = 40000;
    double sum = 0;
    double squares = 0;
    for (int index = 0; index < count; ++index) {
      const double value = draw() - mean;
      sum += value;
      squares += value * value;
    }
    EXPECT_NEAR(sum / count, 0, 4 * std::sqrt(variance / count));
    EXPECT_NEAR(squares / count, variance, 0.03 * variance);
  };
  expect_moments([&] { return random.uniform(2, 4); }, 3, 1.0 / 3);
  expect_moments([&] { return random.normal(); }, 0, 1);
  expect_moments([&] { return random.beta(0.4, 0.4); }, 0.5, 1 / 7.2);
  expect_moments([&] { return static_cast<double>(random.integer(-1, 2)); }, 0, 2.0 / 3);
  expect_moments([&] { return static_cast<double>(random.permutation(3)[0]); }, 1, 2.0 / 3);
}

TEST(Files, AnUnfinishedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchFolder scratch;
  write_file(scratch / "a", "old");
  {
    DurableFile file(scratch / "a");
    file.write("new");
    EXPECT_TRUE(is_partial_file(file.partial_path()));
  }
  EXPECT_EQ(read_file(scratch / "a"), "old");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(scratch.path())), 1);
  EXPECT_TRUE(refuses([&] { read_file(scratch / "b"); }, "b: cannot read: No such file"));
}

TEST(Files, ABulkFileHoldsExactlyWhatWasWritten) {
  const ScratchFolder scratch;
  Random random(Key(6));
  for (const std::size_t size : {0, 1, 4096, 4 << 20, (9 << 20) + 5}) {
    std::string content(size, '\0');
    std::ranges::generate(content, [&] { return static_cast<char>(random.bits()); });
    BulkFile file(scratch / "a");
    file.write(content.substr(0, size / 3));
    file.write(content.substr(size / 3));
    file.commit();
    EXPECT_TRUE(read_file(scratch / "a") == content) << size;
  }
}

TEST(Files, UsersTextCannotLeaveItsFolder) {
  EXPECT_EQ(safe_file_name("../x"), "_.._x");
  EXPECT_EQ(safe_file_name("benign (1)"), "benign (1)");
  EXPECT_NE(safe_file_name(std::string(300, 'a')), safe_file_name(std::string(301, 'a')));
  EXPECT_LE(safe_file_name(std::string(300, 'a')).size(), 200U);
}

TEST(Files, UniqueNamesNeverMakeTwoNamesOne) {
  UniqueNames names;
  EXPECT_EQ(names.claim("a-3"), "a-3");
  EXPECT_EQ(names.claim("a"), "a");
  EXPECT_EQ(names.claim("A"), "A-2");
  EXPECT_EQ(names.claim("a"), "a-4");
  Random random(Key(7));
  const std::vector<std::string> texts = {"a", "a-7", "a<", "a>", "a_-2"};
  std::set<std::string> claimed = {"a", "a-2", "a-3", "a-4"};
  for (int draw = 0; draw < 500; ++draw) {
    EXPECT_TRUE(claimed.insert(names.claim(texts[random.bits() % texts.size()])).second);
  }
}

TEST(Checksum, DoesNotDependOnThePieces) {
  const std::string text(5000, 'x');
  RunningChecksum running;
  running.add(text.substr(0, 7));
  running.add(text.substr(7));
  EXPECT_EQ(running.value(), checksum(text));
}

TEST(Timer, StandsStillWhilePausedAndSumsItsSpans) {
  Timer timer;
  timer.pause();
  const double first_span = timer.seconds();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(timer.seconds(), first_span);
  timer.resume();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_GT(timer.seconds(), first_span);
}

}  // namespace fovea
