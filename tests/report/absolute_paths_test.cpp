#include "fovea/report/privacy/absolute_paths.h"

#include <gtest/gtest.h>

#include <array>

#include "fovea/base/random.h"

namespace fovea {
namespace {

TEST(PathShortener, MakesNearPathsRelativeAndKeepsTheEndOfOthers) {
  const PathShortener shorten({"/home/ann/study/runs/a"}, {"/mnt/ward 7/scans", "adamw"});
  EXPECT_EQ(shorten("/home/ann/study/runs/b/best.safetensors"), "b/best.safetensors");
  EXPECT_EQ(shorten("--val=/home/ann/study/val"), "--val=../val");
  EXPECT_EQ(shorten("/mnt/ward 7/scans/1.png: unreadable"), "…/scans/1.png: unreadable");
  EXPECT_EQ(shorten("in /home/ann/study2/x/ (/etc)"), "in …/x/ (…/etc)");
  EXPECT_EQ(shorten("'/srv/a b/c d' file:///srv/e/"), "'…/c d' file://…/e/");
}

TEST(PathShortener, LeavesOtherSlashesAlone) {
  const PathShortener shorten({"/run"}, {});
  for (const char* text : {"1/2", "a / b", "https://example.org/a", "../x", "</b>", "/", ""}) {
    EXPECT_EQ(shorten(text), text);
  }
  EXPECT_EQ(shorten("/mnt/scans"), "…/scans");
}

TEST(PathShortener, NeverLeavesAPathThatStartsAtTheRoot) {
  const std::array<std::string, 5> names = {"home", "ann", "runs", "é", "x.y"};
  const std::array<std::string, 6> gaps = {" ", "\n", "' '", "=", " (", ", "};
  Random random(Key(1));
  const auto any_path = [&] {
    std::string path = "/top";
    while (random.chance(0.7)) {
      path += "/" + names.at(random.integer(0, std::ssize(names)));
    }
    return path;
  };
  for (int round = 0; round < 2000; ++round) {
    const PathShortener shorten({any_path()}, {any_path()});
    const std::string& gap = gaps.at(random.integer(0, std::ssize(gaps)));
    const std::string text = shorten(any_path() + gap + any_path());
    EXPECT_FALSE(text.starts_with('/')) << text;
    EXPECT_EQ(text.find(gap + "/"), std::string::npos) << text;
    EXPECT_EQ(shorten(text), text);
  }
}

}  // namespace
}  // namespace fovea
