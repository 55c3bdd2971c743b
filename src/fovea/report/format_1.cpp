#include "fovea/report/format_1.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fovea/base/json/json_reader.h"
#include "fovea/base/text/text.h"
#include "fovea/report/scores/score_sets.h"

namespace fovea {
namespace {

struct Format1Metric {
  const char* name;
  const char* title;
  const char* unit;
  int direction;
};

// Each task's headline is the first of its own.
constexpr std::array<Format1Metric, 14> kFormat1Metrics = {
    {{"auc", "AUC", "", 1},
     {"accuracy", "Accuracy", "%", 1},
     {"top2_accuracy", "Top-2 accuracy", "%", 1},
     {"top5_accuracy", "Top-5 accuracy", "%", 1},
     {"sensitivity", "Sensitivity", "", 1},
     {"specificity", "Specificity", "", 1},
     {"log_loss", "Log loss", "", -1},
     {"psnr", "PSNR", "dB", 1},
     {"ssim", "SSIM", "", 1},
     {"map", "mAP", "%", 1},
     {"ap", "AP", "%", 1},
     {"recall", "Recall", "%", 1},
     {"relative_l2", "Relative L2 error", "", -1},
     {"spread", "Spread", "", 0}}};

bool is_format_1_result(const Json& result) {
  return holds_metrics(result) && !result["metrics"].empty() && !result.contains("metric_info");
}

/// `names` are the metrics that the run has.
Json format_1_metric_info(const std::vector<std::string>& names, const std::string& goal) {
  Json info = Json::object();
  const auto declare = [&](const std::string& name, const std::string& title,
                           const Format1Metric& kind, bool is_shown) {
    info[name] = {
        {"title", title}, {"unit", kind.unit}, {"direction", kind.direction}, {"shown", is_shown}};
    if (std::string_view(kind.name) == "psnr" || std::string_view(kind.name) == "ssim") {
      info["bicubic_" + name] = {
          {"title", "Bicubic " + title}, {"shown", false}, {"baseline_of", name}};
    }
  };
  for (const Format1Metric& kind : kFormat1Metrics) {
    // Of several scales, the first is also given under the plain name.
    std::vector<std::string> scales;
    for (const std::string& name : names) {
      if (const std::string start = fmt::format("{}_x", kind.name); name.starts_with(start)) {
        scales.push_back(name.substr(start.size()));
      }
    }
    declare(kind.name, kind.title + (scales.empty() ? "" : " ×" + scales.front()), kind, true);
    for (const std::string& scale : scales) {
      declare(fmt::format("{}_x{}", kind.name, scale), fmt::format("{} ×{}", kind.title, scale),
              kind, scale != scales.front());
    }
  }
  declare("loss", "Loss", {"loss", "", "", -1}, goal == "loss");
  return info;
}

std::string format_1_choice(const Path& log) {
  std::string choice;
  for (const std::string& line : split(std::filesystem::exists(log) ? read_file(log) : "", '\n')) {
    if (constexpr std::string_view kChose = "chose "; line.starts_with(kChose)) {
      choice = line.substr(kChose.size());
    } else if (line.starts_with("average of epochs") && line.find("it wins") != std::string::npos) {
      choice = "the " + line.substr(0, line.find(':'));
    }
  }
  return choice;
}

void add_scores_of_material(Json& result, const Path& path) {
  const Json material =
      std::filesystem::exists(path) ? parse_json_or_null(read_file(path)) : Json();
  for (const Json& score : material.is_object() ? material.value("scores", Json()) : Json()) {
    const std::string name = score.at("name").get<std::string>();
    if (!result["metrics"].contains(name)) {
      result["metrics"][name] = score.at("value");
    }
    result["intervals"][name] = score.at("interval");
    if (const std::string note = score.value("note", ""); !note.empty()) {
      Json& info = result["metric_info"][name];
      info["title"] = fmt::format("{} ({})", info.at("title").get<std::string>(), note);
    }
  }
}

}  // namespace

Json upgraded_format_1_result(Json result, const std::string& goal) {
  if (!is_format_1_result(result)) {
    return result;
  }
  const Json stored = result["metrics"];
  std::vector<std::string> names;
  for (const auto& item : stored.items()) {
    names.push_back(item.key());
  }
  const Json info = format_1_metric_info(names, goal);
  Json metrics = stored.contains(goal) ? Json{{goal, stored[goal]}} : Json::object();
  for (const auto& item : info.items()) {
    if (stored.contains(item.key())) {
      metrics[item.key()] = stored[item.key()];
      if (const std::string of = item.value().value("baseline_of", ""); !of.empty()) {
        result["baseline"]["name"] = "bicubic";
        result["baseline"]["metrics"][of] = stored[item.key()];
      }
    }
  }
  metrics.update(stored);
  result["metrics"] = metrics;
  result["metric_info"] = info;
  if (result.contains("steps")) {
    result["scored"] = result.contains("folds") ? "out-of-fold" : "val";
    // The model was always that of the best validation.
    result["optimistic"] = true;
  }
  return result;
}

Json upgraded_format_1_run_result(const Json& stored, const RunRecord& run) {
  Json result = upgraded_format_1_result(stored, run.goal);
  if (is_format_1_result(stored)) {
    add_scores_of_material(result, material_path(run.folder));
    if (const std::string choice = format_1_choice(run.folder / "log.txt");
        !choice.empty() && !run.has_folds()) {
      result["chosen"] = choice;
    }
  }
  return result;
}

DeclaredMetrics format_1_declarations(const RunRecord& run) {
  std::vector<std::string> names;
  for (const std::string& column : run.fits.front().history.names) {
    if (constexpr std::string_view kSide = "val_"; column.starts_with(kSide)) {
      names.push_back(column.substr(kSide.size()));
    }
  }
  return declared_metrics(format_1_metric_info(names, run.goal));
}

}  // namespace fovea
