#include "fovea/train/run/run_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"

namespace fovea {
namespace {

std::string candidate_prefix(std::size_t rank) { return fmt::format("best.{}/", rank); }

// `visit(key, field)` for each plain number, so that storing and loading cannot drift apart.
template <typename State, typename Visit>
void for_each_run_number(State& state, const Visit& visit) {
  visit("epoch", state.position.epoch);
  visit("step", state.position.step);
  visit("batch", state.batch);
  visit("row_is_due", state.row_is_due);
  visit("last_lr", state.last_lr);
  visit("epoch_samples", state.epoch_samples);
  visit("previous_epoch_loss", state.previous_epoch_loss);
  visit("skipped", state.skipped);
  visit("skipped_in_a_row", state.skipped_in_a_row);
  visit("validations_since_best", state.validations_since_best);
}

int compare_values(double first, double second, bool higher_is_better) {
  if (std::isnan(first) || std::isnan(second)) {
    return static_cast<int>(std::isnan(second)) - static_cast<int>(std::isnan(first));
  }
  if (first == second) {
    return 0;
  }
  return (first > second) == higher_is_better ? 1 : -1;
}

}  // namespace

void fail_on_state(const Checkpoint& checkpoint, std::string_view cause) {
  throw InputError("{}: the checkpoint's state is not one that Fovea wrote ({})",
                   checkpoint.path.string(), cause);
}

std::int64_t stored_count(const Checkpoint& checkpoint, const Json& holder, const char* key) {
  const Json& value = holder.at(key);
  if (!value.is_number_integer() || value.get<std::int64_t>() < 0) {
    fail_on_state(checkpoint, fmt::format("'{}' is not a count", key));
  }
  return value;
}

void store_run_state(const RunState& state, Checkpoint& checkpoint) {
  Json& json = checkpoint.state;
  for_each_run_number(state, [&](const char* key, const auto& field) { json[key] = field; });
  json["epoch_loss"] = state.epoch_loss.to_json();
  json["epoch_sums"] = to_json(state.epoch_sums);
  json["history"] = Json::array();
  for (const EpochRecord& record : state.history) {
    json["history"].push_back({{"epoch", record.epoch},
                               {"step", record.step},
                               {"lr", record.lr},
                               {"train", to_json(record.train)},
                               {"validation", to_json(record.validation)},
                               {"ema_validation", to_json(record.ema_validation)}});
  }
  json["best"] = Json::array();
  for (const Candidate& candidate : state.best) {
    put_prefix(checkpoint.tensors, candidate_prefix(json["best"].size()), candidate.weights);
    json["best"].push_back({{"epoch", candidate.epoch}, {"metrics", to_json(candidate.metrics)}});
  }
  put_prefix(checkpoint.tensors, "best_ema/", state.best_ema);
}

RunState load_run_state(const Checkpoint& checkpoint) try {
  const Json& json = checkpoint.state;
  RunState state;
  for_each_run_number(state, [&](const char* key, auto& field) {
    if constexpr (std::is_same_v<decltype(field), std::int64_t&>) {
      field = stored_count(checkpoint, json, key);
    } else {
      json.at(key).get_to(field);
    }
  });
  state.epoch_loss = LossSums::from_json(json.at("epoch_loss"));
  state.epoch_sums = metrics_from_json(json.at("epoch_sums"));
  for (const Json& record : json.at("history")) {
    state.history.push_back({.epoch = stored_count(checkpoint, record, "epoch"),
                             .step = stored_count(checkpoint, record, "step"),
                             .lr = record.at("lr"),
                             .train = metrics_from_json(record.at("train")),
                             .validation = metrics_from_json(record.at("validation")),
                             .ema_validation = metrics_from_json(record.at("ema_validation"))});
  }
  for (const Json& candidate : json.at("best")) {
    state.best.push_back(
        {.epoch = stored_count(checkpoint, candidate, "epoch"),
         .metrics = metrics_from_json(candidate.at("metrics")),
         .weights = take_prefix(checkpoint.tensors, candidate_prefix(state.best.size()))});
  }
  state.best_ema = take_prefix(checkpoint.tensors, "best_ema/");
  return state;
} catch (const Json::exception& failure) {
  fail_on_state(checkpoint, failure.what());
}

int compare_scores(const Metrics& first, const Metrics& second, const Goal& goal) {
  if (std::isnan(first[goal.metric]) && std::isnan(second[goal.metric])) {
    return compare_values(first["loss"], second["loss"], false);
  }
  return compare_values(first[goal.metric], second[goal.metric], goal.higher_is_better);
}

std::size_t candidate_rank(const std::vector<Candidate>& best, const Metrics& metrics,
                           const Goal& goal) {
  return std::ranges::find_if(best,
                              [&](const Candidate& other) {
                                const int order = compare_scores(metrics, other.metrics, goal);
                                return order > 0 ||
                                       (order == 0 && metrics["loss"] < other.metrics["loss"]);
                              }) -
         best.begin();
}

}  // namespace fovea
