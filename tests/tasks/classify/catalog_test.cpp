#include <ATen/ATen.h>

#include "fovea/tasks/classify/data/table_encoder.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "support/helpers.h"

namespace fovea::classify {
namespace {

using Names = std::vector<std::string>;

class ClassifyCatalog : public ::testing::Test {
 protected:
  Catalog read(const std::string& text, const CatalogOptions& options = {}) {
    write_file(folder_ / "labels.csv", text);
    return read_catalog(folder_ / "labels.csv", options);
  }

  static std::vector<float> encoded(Catalog& catalog, const Names& classes) {
    match_labels(catalog, classes);
    const at::Tensor targets = encode_labels(catalog, classes).to(at::kFloat).flatten();
    return {targets.const_data_ptr<float>(), targets.const_data_ptr<float>() + targets.numel()};
  }

  static void expect_one_finding(const Catalog& catalog, Severity severity,
                                 const std::string& part) {
    ASSERT_EQ(catalog.findings.size(), 1U);
    EXPECT_EQ(catalog.findings[0].kind, FindingKind::bad_label);
    EXPECT_EQ(catalog.findings[0].severity, severity);
    EXPECT_NE(catalog.findings[0].message.find(part), std::string::npos)
        << catalog.findings[0].message;
  }

  ScratchFolder folder_;
};

TEST_F(ClassifyCatalog, NamesSortByCodePointAndNumbersByValue) {
  EXPECT_EQ(sorted_names({"b", "é", "B", "a", "b"}), (Names{"B", "a", "b", "é"}));
  EXPECT_EQ(sorted_names({"10", "9", "-1", "2.5"}), (Names{"-1", "2.5", "9", "10"}));
}

TEST_F(ClassifyCatalog, IntegerLabelsFromOneAreEncodedAsNames) {
  Catalog catalog = read("\"image_name\",\"label\"\na,\"2\"\nb,1.0\nc,2\n");
  ASSERT_EQ(class_list(catalog, {}), (Names{"1", "2"}));
  EXPECT_EQ(encoded(catalog, {"1", "2"}), (std::vector<float>{1, 0, 1}));
}

TEST_F(ClassifyCatalog, IntegerLabelsIndexNamedClassesAndMustBeInRange) {
  Catalog catalog = read("image_name,label\na,1\nb,0\nc,2\n");
  EXPECT_EQ(encoded(catalog, {"well", "ill"}), (std::vector<float>{1, 0}));
  expect_one_finding(catalog, Severity::error, "labels.csv:4: label '2' is not one of well, ill");
}

TEST_F(ClassifyCatalog, AClassAbsentFromOneFileShiftsNothing) {
  Catalog catalog = read("extra,tags,image_name\nx,dog,a\ny,sea lion,b\n");
  EXPECT_EQ(encoded(catalog, {"cat", "dog", "sea lion"}), (std::vector<float>{1, 2}));
}

TEST_F(ClassifyCatalog, LabelsThatDifferInCaseAreReported) {
  const std::string table = "image,label\na,benign\nb,Benign\nc,benign\nd,malignant\n";
  Catalog catalog = read(table);
  ASSERT_EQ(class_list(catalog, {}), (Names{"benign", "malignant"}));
  EXPECT_EQ(encoded(catalog, {"benign", "malignant"}), (std::vector<float>{0, 0, 0, 1}));
  expect_one_finding(catalog, Severity::warning, ":3: label 'Benign' is read as 'benign'");

  catalog = read(table);
  EXPECT_EQ(encoded(catalog, {"benign", "Benign", "malignant"}), (std::vector<float>{0, 1, 0, 2}));
  EXPECT_TRUE(catalog.findings.empty());
}

TEST_F(ClassifyCatalog, SpellingsOfYesAndNoAreTwoClasses) {
  Catalog catalog = read("image,label\na,Yes\nb,no\nc,true\nd,0\ne,Yes\nf,no\n");
  ASSERT_EQ(class_list(catalog, {}), (Names{"no", "Yes"}));
  EXPECT_EQ(encoded(catalog, {"no", "Yes"}), (std::vector<float>{1, 0, 1, 0, 1, 0}));
  EXPECT_TRUE(catalog.findings.empty());
}

TEST_F(ClassifyCatalog, AMissingLabelIsAnErrorUnlessExcluded) {
  const std::string table = "image,label\na,x\nb,not available\nc,y\n";
  expect_one_finding(read(table), Severity::error, "labels.csv:3: found 'not available'");
  const Catalog catalog = read(table, {.exclude = {"label=NA", "IMAGE=C"}});
  EXPECT_TRUE(catalog.findings.empty());
  EXPECT_EQ(catalog.records.size(), 1U);
}

TEST_F(ClassifyCatalog, LongRowsComeInOutputOrderWithAbsentOnesUnknown) {
  Catalog catalog = read(
      "ID,Label\nID_b_any,1\nID_b_subdural,1\nID_b_epidural,0\nID_a_any,0\nID_a_epidural,0\n"
      "ID_b_any,1\n");
  ASSERT_EQ(class_list(catalog, {}), (Names{"epidural", "subdural", "any"}));
  EXPECT_EQ(catalog.records[0].name, "ID_b");
  EXPECT_EQ(encoded(catalog, class_list(catalog, {})), (std::vector<float>{0, 1, 1, 0, -1, 0}));
  expect_one_finding(read("ID,Label\nID_b_any,1\nID_b_any,0\n"), Severity::error,
                     ":3: 'ID_b_any' is 0 here, but 1 on an earlier line");
}

TEST_F(ClassifyCatalog, IdsThatNameFilesAreNotLongRows) {
  write_file(folder_ / "p1_left.png", "");
  EXPECT_FALSE(read("id,label\np1_left,0\np1_right,1\np2_left,0\np2_right,0\n").multi_label);
}

TEST_F(ClassifyCatalog, TheWideCtTableHasItsImageUnderPatientId) {
  Catalog catalog = read(
      "PatientID,any,epidural,intraparenchymal,intraventricular,subarachnoid,subdural,PID,SeriesI,"
      "ImagePositionZ\nID_1,1,0,0,0,NA,1,p,s,-2.5\nID_1,1,0,0,0,NA,1,p,s,-2.5\n");
  ASSERT_EQ(catalog.records.size(), 1U);
  EXPECT_EQ(catalog.records[0].name, "ID_1");
  EXPECT_EQ(catalog.records[0].group, "p");
  EXPECT_EQ(catalog.records[0].position, -2.5);
  ASSERT_EQ(class_list(catalog, {}), head_ct_labels());
  EXPECT_EQ(encoded(catalog, head_ct_labels()), (std::vector<float>{0, 0, 0, -1, 1, 1}));
}

TEST_F(ClassifyCatalog, ACellIsSplitOnlyWithASeparator) {
  const std::string table = "image,tags\na,x & y\nb,\nc,n/a\nd,y\n";
  Catalog catalog = read(table, {.separator = "&"});
  ASSERT_EQ(class_list(catalog, {}), (Names{"x", "y"}));
  EXPECT_EQ(encoded(catalog, {"x", "y"}), (std::vector<float>{1, 1, 0, 0, -1, -1, 0, 1}));
  EXPECT_EQ(class_list(read(table), {}), (Names{"x & y", "y"}));
}

TEST_F(ClassifyCatalog, WeightsAttachToNamesAndNotToPlaces) {
  EXPECT_EQ(class_weights({"any", "subdural"}, true), (std::vector<double>{2, 1}));
  EXPECT_EQ(class_weights({"subdural", "any"}, true, {"subdural=3"}), (std::vector<double>{3, 2}));
  EXPECT_TRUE(refuses([] { class_weights({"cat", "dog"}, false, {"cta=2"}); }, "'cta' is not"));
}

TEST_F(ClassifyCatalog, FeaturesAreFittedOnTheTrainingRowsAlone) {
  const Catalog catalog =
      read("image;label;age;grade\na;0;10,5;3\nb;1;20,5;4A\nc;1;NA;4a\nd;0;30,5;5\n",
           {.feature_columns = {"age", "grade"}});
  const TableEncoder encoder = fit_table_encoder({"age", "grade"}, catalog.records, {0, 1}, true);
  EXPECT_TRUE(encoder.encode(catalog.records[0]).equal(at::tensor({-1.F, 1.F, 0.F})));
  EXPECT_TRUE(encoder.encode(catalog.records[2]).equal(at::tensor({0.F, 0.F, 1.F})));
  EXPECT_TRUE(encoder.encode(catalog.records[3]).equal(at::tensor({3.F, 0.F, 0.F})));
  EXPECT_TRUE(encoder.encode({}).equal(at::zeros({3})));
  EXPECT_TRUE(refuses([&] { encoder.encode({.origin = "t:9", .features = {"old", ""}}); }, "t:9"));
  const TableEncoder raw = fit_table_encoder({"age"}, catalog.records, {0, 1}, false);
  EXPECT_EQ(raw.encode(catalog.records[1]).item<float>(), 20.5F);
}

TEST_F(ClassifyCatalog, TextAmongMeasurementsIsAnErrorAndNoCategory) {
  for (const std::string cell : {"<5", "inf"}) {
    expect_one_finding(read("image,label,TSH\na,0,1.5\nb,1," + cell + "\nc,1,2.25\n",
                            {.feature_columns = {"TSH"}}),
                       Severity::error, "labels.csv:3");
  }
}

TEST_F(ClassifyCatalog, AColumnThatCannotBeToldIsAskedFor) {
  EXPECT_TRUE(refuses([&] { read("image,Diagnosis,Outcome\na,x,y\n"); }, "--label-column"));
  EXPECT_TRUE(refuses([&] { read("image,Outcome\na,x\n", {.label_columns = {"Outcom"}}); },
                      "did you mean 'Outcome'"));
}

TEST_F(ClassifyCatalog, ImageKeysForgiveFoldersSuffixesAndZeros) {
  EXPECT_EQ(image_key("scans\\ID_1f.DCM"), "id_1f");
  EXPECT_EQ(image_key("a/007.png"), image_key("7.0"));
  EXPECT_EQ(image_key("1.2.840.10"), "1.2.840.10");
}

}  // namespace
}  // namespace fovea::classify
