#include "fovea/data/study/image_audit.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <atomic>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using FileLists = std::vector<std::vector<std::string>>;

FileLists files_of_kind(const std::vector<Finding>& findings, FindingKind kind) {
  FileLists lists;
  for (const Finding& finding : findings) {
    if (finding.kind == kind) {
      lists.push_back(finding.files);
    }
  }
  return lists;
}

TEST(ImageAudit, GivesFactsAndListsEveryBadFile) {
  const ScratchFolder folder;
  const std::vector<Path> files{folder / "a.png",   folder / "gone.png", folder / "cut.png",
                                folder / "nan.tif", folder / "b.tif",    folder / "odd.png"};
  const at::Tensor pixels = at::tensor({1, 1, 1, 255, 3, 3, 3, 0}).to(at::kByte).view({1, 2, 4});
  write_png(files[0], pixels);
  write_file(files[2], read_file(files[0]).substr(0, 50));
  write_tiff(files[3], at::tensor({1.0F, NAN}).view({1, 2, 1}));
  write_tiff(files[4], pixels);
  write_png(files[5], pixels.slice(2, 1));

  std::atomic<int> kept = 0;
  ImageAuditOptions options;
  options.origin = [](std::int64_t index) { return fmt::format("list.csv:{}", index + 2); };
  options.on_image = [&](std::int64_t, const Image& image) {
    if (image.channels() != 4) {
      throw InputError("expected alpha");
    }
    ++kept;
  };
  const ImageAudit audit = audit_images(files, options);

  EXPECT_EQ(kept, 2);
  const ImageFacts& facts = audit.facts[0];
  EXPECT_EQ(facts.sums, (std::vector<double>{4, 4, 4, 255}));
  EXPECT_EQ(facts.square_sums[0], 10);
  EXPECT_EQ(std::pair(facts.minimum, facts.maximum), std::pair(1.0, 3.0));
  EXPECT_FALSE(facts.coloured);
  EXPECT_TRUE(image_facts(read_image(files[5])).coloured);
  EXPECT_EQ(facts.checksum, file_checksum(files[0]));
  EXPECT_FALSE(audit.facts[5].readable);
  EXPECT_EQ(twin_groups(audit.twins), (std::vector<std::vector<std::int64_t>>{{0, 4}}));

  EXPECT_EQ(files_of_kind(audit.findings, FindingKind::missing), FileLists{{files[1].string()}});
  EXPECT_EQ(files_of_kind(audit.findings, FindingKind::unreadable).size(), 3);
  for (const char* cause :
       {"list.csv:3: ", "cut.png: truncated", "NaN", "odd.png: expected alpha"}) {
    EXPECT_TRUE(refuses([&] { require_no_errors(audit.findings); }, cause));
  }
  options.skip_unreadable = true;
  const std::vector<Finding> warnings = audit_images(files, options).findings;
  EXPECT_EQ(warnings.size(), 4);
  EXPECT_NO_THROW(require_no_errors(warnings));
}

TEST(ImageAudit, TwinFindingsNameOnlyTheImagesConcerned) {
  // a, b and c are identical and d is near them; e is near f, which is near g.
  const std::vector<TwinPair> twins{{0, 1, true}, {0, 2, true}, {0, 3}, {4, 5}, {5, 6}};
  using enum Subset;
  const std::vector<Finding> findings =
      twin_findings(twins, {"a", "b", "c", "d", "e", "f", "g"}, {"x", "x", "x", "x", "x", "x", "y"},
                    {train, train, test, train, val, val, val});
  EXPECT_EQ(files_of_kind(findings, FindingKind::duplicate), (FileLists{{"a", "b", "c"}}));
  EXPECT_EQ(files_of_kind(findings, FindingKind::near_duplicate),
            (FileLists{{"a", "d"}, {"e", "f", "g"}}));
  EXPECT_EQ(files_of_kind(findings, FindingKind::label_conflict), (FileLists{{"f", "g"}}));
  EXPECT_EQ(files_of_kind(findings, FindingKind::split_leak), (FileLists{{"a", "b", "c", "d"}}));
  EXPECT_NE(findings.back().message.find("a (train), c (test)"), std::string::npos);
}

}  // namespace
}  // namespace fovea
