#include "fovea/io/folder.h"

#include <gtest/gtest.h>

#include "support/helpers.h"

namespace fovea {
namespace {

using PathList = std::vector<Path>;

TEST(Folder, ListsImagesByContentOrSuffixAndLeavesOutClutter) {
  const ScratchFolder folder;
  const std::string png = "\x89PNG\r\n\x1a\n";
  const std::string dicom = std::string(128, '\0') + "DICM";
  for (const char* name : {"b/no suffix", "b/._x.png", "__MACOSX/b/x.png", ".cache/x.png",
                           "Thumbs.db", ".DS_Store", "a [é] (1).png"}) {
    write_file(folder / name, png);
  }
  write_file(folder / "b/empty.JPG", "");
  write_file(folder / "b/IM001", dicom);
  write_file(folder / "DICOMDIR", dicom);
  write_file(folder / "table.csv", "BMI,age,sex,outcome\n");
  std::filesystem::create_symlink("gone", folder / "b/link.png");
  std::filesystem::create_directory_symlink("..", folder / "b/loop");

  EXPECT_EQ(list_images(folder.path()),
            (PathList{folder / "a [é] (1).png", folder / "b/IM001", folder / "b/empty.JPG",
                      folder / "b/link.png", folder / "b/no suffix"}));
  EXPECT_EQ(list_files(folder.path()),
            (PathList{folder / "DICOMDIR", folder / "a [é] (1).png", folder / "table.csv"}));
  EXPECT_EQ(list_folders(folder.path()), PathList{folder / "b"});
  EXPECT_TRUE(refuses([&] { list_files(folder / "c"); }, "cannot read the folder"));
}

TEST(Folder, CollectsEachInputOnceAndNamesAllThatGiveNothing) {
  const ScratchFolder folder;
  write_file(folder / "a/1.png", "");
  write_file(folder / "a/2.png", "");
  make_folder(folder / "empty");
  EXPECT_EQ(collect_images({folder / "a/2.png", folder / "a"}),
            (PathList{folder / "a/2.png", folder / "a/1.png"}));
  for (const char* cause : {"gone: no such file", "empty: the folder holds no"}) {
    EXPECT_TRUE(refuses([&] { collect_images({folder / "gone", folder / "empty"}); }, cause));
  }
}

TEST(Folder, RecognisesSplits) {
  const ScratchFolder folder;
  make_folder(folder / "Valid");
  EXPECT_FALSE(find_split_folders(folder.path()));
  make_folder(folder / "Training");
  const SplitFolders splits = find_split_folders(folder.path()).value_or(SplitFolders{});
  EXPECT_EQ(splits.train, folder / "Training");
  EXPECT_EQ(splits.val, folder / "Valid");
  EXPECT_FALSE(splits.test);
  make_folder(folder / "val");
  EXPECT_TRUE(refuses([&] { find_split_folders(folder.path()); }, "name the same subset"));
}

}  // namespace
}  // namespace fovea
