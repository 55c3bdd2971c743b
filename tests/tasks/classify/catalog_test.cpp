#include <ATen/ATen.h>

#include "fovea/data/study/listing/pairing.h"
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

  static Names class_list(const Catalog& catalog) {
    return classify::class_list(catalog.listing.cases, catalog.scheme);
  }

  /// Of the cases that have no fault.
  static std::vector<float> encoded(Catalog& catalog, const Names& classes) {
    append(catalog.listing.findings, match_labels(catalog.listing.cases, classes, catalog.scheme));
    std::vector<float> values;
    for (const Case& listed : catalog.listing.cases) {
      if (!listed.fault) {
        const at::Tensor target =
            target_of(listed, std::ssize(classes), catalog.scheme.multi_label).to(at::kFloat);
        values.insert(values.end(), target.const_data_ptr<float>(),
                      target.const_data_ptr<float>() + target.numel());
      }
    }
    return values;
  }

  static Findings findings_of(const Catalog& catalog) {
    Findings findings = catalog.listing.findings;
    for (const Case& listed : catalog.listing.cases) {
      if (listed.fault) {
        findings.push_back(*listed.fault);
      }
    }
    return findings;
  }

  static void expect_one_finding(const Catalog& catalog, Severity severity,
                                 const std::string& part) {
    const Findings findings = findings_of(catalog);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].kind, FindingKind::bad_label);
    EXPECT_EQ(findings[0].severity, severity);
    EXPECT_NE(findings[0].message.find(part), std::string::npos) << findings[0].message;
  }

  ScratchFolder folder_;
};

TEST_F(ClassifyCatalog, NamesSortByCodePointAndNumbersByValue) {
  EXPECT_EQ(sorted_names({"b", "é", "B", "a", "b"}), (Names{"B", "a", "b", "é"}));
  EXPECT_EQ(sorted_names({"10", "9", "-1", "2.5"}), (Names{"-1", "2.5", "9", "10"}));
}

TEST_F(ClassifyCatalog, IntegerLabelsFromOneAreEncodedAsNames) {
  Catalog catalog = read("\"image_name\",\"label\"\na,\"2\"\nb,1.0\nc,2\n");
  ASSERT_EQ(class_list(catalog), (Names{"1", "2"}));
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
  ASSERT_EQ(class_list(catalog), (Names{"benign", "malignant"}));
  EXPECT_EQ(encoded(catalog, {"benign", "malignant"}), (std::vector<float>{0, 0, 0, 1}));
  expect_one_finding(catalog, Severity::warning, ":3: label 'Benign' is read as 'benign'");

  catalog = read(table);
  EXPECT_EQ(encoded(catalog, {"benign", "Benign", "malignant"}), (std::vector<float>{0, 1, 0, 2}));
  EXPECT_TRUE(findings_of(catalog).empty());
}

TEST_F(ClassifyCatalog, SpellingsOfYesAndNoAreTwoClasses) {
  Catalog catalog = read("image,label\na,Yes\nb,no\nc,true\nd,0\ne,Yes\nf,no\n");
  ASSERT_EQ(class_list(catalog), (Names{"no", "Yes"}));
  EXPECT_EQ(encoded(catalog, {"no", "Yes"}), (std::vector<float>{1, 0, 1, 0, 1, 0}));
  EXPECT_TRUE(findings_of(catalog).empty());
}

TEST_F(ClassifyCatalog, AMissingLabelIsAFaultOfACaseThatCanStillBeExcluded) {
  const Catalog catalog = read("image,label\na,x\nb,not available\nc,y\n");
  expect_one_finding(catalog, Severity::error, "labels.csv:3: found 'not available'");
  EXPECT_EQ(catalog.listing.cases[1].cell("label"), "not available");
}

TEST_F(ClassifyCatalog, LongRowsComeInOutputOrderWithAbsentOnesUnknown) {
  Catalog catalog = read(
      "ID,Label\nID_b_any,1\nID_b_subdural,1\nID_b_epidural,0\nID_a_any,0\nID_a_epidural,0\n"
      "ID_b_any,1\n");
  ASSERT_EQ(class_list(catalog), (Names{"epidural", "subdural", "any"}));
  EXPECT_EQ(catalog.listing.cases[0].name, "ID_b");
  EXPECT_EQ(encoded(catalog, class_list(catalog)), (std::vector<float>{0, 1, 1, 0, -1, 0}));
  expect_one_finding(read("ID,Label\nID_b_any,1\nID_b_any,0\n"), Severity::error,
                     ":3: 'ID_b_any' is 0 here, but 1 on an earlier line");
}

TEST_F(ClassifyCatalog, IdsThatNameFilesAreNotLongRows) {
  write_file(folder_ / "p1_left.png", "");
  EXPECT_FALSE(read("id,label\np1_left,0\np1_right,1\np2_left,0\np2_right,0\n").scheme.multi_label);
}

TEST_F(ClassifyCatalog, TheWideCtTableHasItsImageUnderPatientId) {
  Catalog catalog = read(
      "PatientID,any,epidural,intraparenchymal,intraventricular,subarachnoid,subdural,PID,SeriesI,"
      "ImagePositionZ\nID_1,1,0,0,0,NA,1,p,s,-2.5\nID_1,1,0,0,0,NA,1,p,s,-2.5\n");
  ASSERT_EQ(catalog.listing.cases.size(), 1U);
  EXPECT_EQ(catalog.listing.cases[0].name, "ID_1");
  EXPECT_EQ(catalog.listing.cases[0].cell("PID"), "p");
  EXPECT_EQ(record_of(catalog.listing.cases[0]).position, -2.5);
  ASSERT_EQ(class_list(catalog), head_ct_labels());
  EXPECT_EQ(encoded(catalog, head_ct_labels()), (std::vector<float>{0, 0, 0, -1, 1, 1}));
}

TEST_F(ClassifyCatalog, ACellIsSplitOnlyWithASeparator) {
  const std::string table = "image,tags\na,x & y\nb,\nc,n/a\nd,y\n";
  Catalog catalog = read(table, {.separator = "&"});
  ASSERT_EQ(class_list(catalog), (Names{"x", "y"}));
  EXPECT_EQ(encoded(catalog, {"x", "y"}), (std::vector<float>{1, 1, 0, 0, -1, -1, 0, 1}));
  EXPECT_EQ(class_list(read(table)), (Names{"x & y", "y"}));
}

TEST_F(ClassifyCatalog, WeightsAttachToNamesAndAnyCountsTwiceOnlyInHeadCt) {
  EXPECT_EQ(class_weights({"any", "subdural"}, true), (std::vector<double>{1, 1}));
  EXPECT_EQ(class_weights(head_ct_labels(), true, {"subdural=3"}),
            (std::vector<double>{1, 1, 1, 1, 3, 2}));
  EXPECT_TRUE(refuses([] { class_weights({"cat", "dog"}, false, {"cta=2"}); }, "'cta' is not"));
}

TEST_F(ClassifyCatalog, FeaturesAreFittedOnTheTrainingRowsAlone) {
  const Cases cases =
      read("image;label;age;grade\na;0;10,5;3\nb;1;20,5;4A\nc;1;NA;4a\nd;0;30,5;5\n",
           {.feature_columns = {"age", "grade"}})
          .listing.cases;
  Findings findings;
  const TableEncoder encoder =
      fit_table_encoder({"age", "grade"}, cases, {0, 1}, {.text_groups = 1}, findings);
  EXPECT_TRUE(encoder.encode(cases[0]).equal(at::tensor({-1.F, 1.F, 0.F})));
  EXPECT_TRUE(encoder.encode(cases[2]).equal(at::tensor({0.F, 0.F, 1.F})));
  EXPECT_TRUE(encoder.encode(cases[3]).equal(at::tensor({3.F, 0.F, 0.F})));
  EXPECT_TRUE(encoder.encode({.detail = Record()}).equal(at::zeros({3})));
  EXPECT_TRUE(
      refuses([&] { encoder.encode({.origin = "t:9", .detail = Record{.features = {"old", ""}}}); },
              "t:9"));

  const TableEncoder raw =
      fit_table_encoder({"age"}, cases, {0, 1}, {.raw_features = true}, findings);
  EXPECT_EQ(raw.encode(cases[1]).item<float>(), 20.5F);
  EXPECT_TRUE(findings.empty());
}

TEST_F(ClassifyCatalog, TextIsKeptOnlyIfFiveGroupsHaveIt) {
  Cases cases;
  Indices all;
  for (std::int64_t row = 0; row < 15; ++row) {
    all.push_back(row);
    cases.push_back({.detail = Record{.features = {row < 5 ? "common" : "rare"}},
                     .group = row < 5 ? row : row % 4});
  }
  Findings findings;
  EXPECT_EQ(fit_table_encoder({"note"}, cases, all, {}, findings).columns[0].values,
            Names{"common"});
  EXPECT_EQ(findings.size(), 1U);

  TableEncoder earlier = fit_table_encoder({"note"}, cases, all, {.text_groups = 1}, findings);
  forget_rare_text(earlier, cases, all, {});
  EXPECT_EQ(earlier.columns[0].values, (Names{"common", ""}));
  EXPECT_TRUE(earlier.encode(cases.back()).equal(at::zeros({2})));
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
