#include "fovea/report/pages/case_flow.h"

#include <fmt/format.h>

#include "fovea/base/text/text.h"

namespace fovea {

TextTable case_flow(const RunRecord& run) {
  TextTable table{.title = "Flow of cases", .columns = {"", "Cases"}};
  const Json& result = run.result;
  if (!result.is_object() || !result.contains("left_out")) {
    return table;
  }
  const auto add = [&](const std::string& stage, std::int64_t count) {
    table.rows.push_back({stage, std::to_string(count)});
  };
  const Json split = result.value("split", Json{{"scored", result.value("samples", 0)}});
  const auto total = [](const Json& counts) {
    std::int64_t sum = 0;
    for (const Json& count : counts) {
      sum += count.is_number_integer() ? count.get<std::int64_t>() : 0;
    }
    return sum;
  };
  add("Listed", total(split) + total(result["left_out"]));
  for (const auto& cause : result["left_out"].items()) {
    add("Left out: " + lowercase(plain_title(cause.key())), total(Json::array({cause.value()})));
  }
  add("Included", total(split));
  const std::size_t folds = result.value("folds", Json::array()).size();
  for (const auto& [subset, use] :
       {std::pair<const char*, std::string>(
            "train", folds > 0 ? fmt::format("Cross-validation in {} folds", folds) : "Training"),
        {"val", "Validation"},
        {"test", "Test"}}) {
    if (const std::int64_t count = total(Json::array({split.value(subset, Json())})); count > 0) {
      add(use, count);
    }
  }
  return table;
}

}  // namespace fovea
