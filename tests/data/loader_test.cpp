#include "fovea/data/batch/loader.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/error.h"
#include "fovea/data/batch/cache.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/train/loop/epoch_plan.h"
#include "support/helpers.h"

namespace fovea {

TEST(Loader, ASampleIsTheSameForAnyWorkersBatchSizeOrStart) {
  const auto data = transformed_dataset(
      table_dataset({{"x", at::arange(40.0)}}), [](const Fields& sample, const Draw& draw) {
        return Fields{{"x", sample["x"] + Random(draw.key).uniform()}};
      });
  const auto load = [&](int workers, std::int64_t batch_size, std::int64_t first) {
    const EpochPlan plan(Random(Key(1)).permutation(40), 0, Key(2), batch_size, false);
    Loader loader(*data, plan.part(first, plan.batches()), workers);
    std::vector<Fields> batches;
    while (const std::optional<Batch> batch = loader.next()) {
      batches.push_back(batch->fields);
    }
    return concatenate_fields(batches)["x"];
  };
  const at::Tensor expected = load(0, 7, 0);
  EXPECT_TRUE(std::get<0>(expected.floor().sort()).equal(at::arange(40.0)));
  EXPECT_TRUE(load(1, 7, 0).equal(expected));
  EXPECT_TRUE(load(4, 3, 0).equal(expected));
  EXPECT_TRUE(load(4, 5, 2).equal(expected.slice(0, 10)));
}

TEST(Loader, AFailureArrivesInOrder) {
  const auto data = transformed_dataset(
      table_dataset({{"x", at::arange(9.0)}}), [](const Fields& sample, const Draw& draw) {
        return draw.index < 4 ? sample : throw InputError("sample {} is bad", draw.index);
      });
  Loader loader(*data, evaluation_plan(9, 3, 0), 3);
  EXPECT_TRUE(loader.next());
  EXPECT_TRUE(refuses([&] { loader.next(); }, "sample 4 is bad"));
  EXPECT_TRUE(
      refuses([&] { for_each_index(9, [&](std::int64_t index) { data->get({.index = index}); }); },
              "sample 4 is bad"));
}

TEST(SampleCache, DecodesOnceWithinItsBudget) {
  SampleCache cache(1);
  int decodes = 0;
  for (int visit = 0; visit < 10; ++visit) {
    const Fields sample = cache.get(visit % 5, [&] {
      ++decodes;
      return Fields{{"x", at::full({300'000}, visit % 5, at::kByte)}};
    });
    EXPECT_EQ(sample["x"][0].item<int>(), visit % 5);
  }
  EXPECT_EQ(decodes, 7);
  EXPECT_LE(cache.used_bytes(), 1 << 20);
}

}  // namespace fovea
