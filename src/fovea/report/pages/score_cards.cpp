#include "fovea/report/pages/score_cards.h"

#include <fmt/format.h>

#include <algorithm>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/pages/page.h"

namespace fovea {
namespace {

constexpr std::size_t kMostScoreCards = 6;

/// One set's figure on a card.
std::string side_markup(const ScoreSet& set, const ShownScore& score, bool names_set) {
  const std::string baseline =
      score.baseline ? escape_markup(set.baseline_name) + ": " +
                           text_element("span", number_text(*score.baseline), R"(class="figure")")
                     : "";
  return element(
      "div",
      text_element("p", names_set ? set.title : "") +
          element("b", number_text(score.value) + text_element("small", score.metric.unit)) +
          text_element("p", score.interval, R"(class="figure")") + element("p", baseline) +
          text_element("p", set.marks(), R"(class="mark")"),
      R"(class="side")");
}

std::string card_markup(const DeclaredMetric& metric, const std::vector<const ScoreSet*>& sides) {
  std::string markup;
  for (const ScoreSet* set : sides) {
    if (const ShownScore* score = set->find(metric.name)) {
      markup += side_markup(*set, *score, sides.size() > 1);
    }
  }
  return element("div",
                 text_element("h3", metric.title) + element("div", markup, R"(class="sides")"),
                 R"(class="score")");
}

}  // namespace

ScoreCards score_cards(const std::vector<ScoreSet>& sets) {
  ScoreCards cards;
  std::vector<const ScoreSet*> sides;
  DeclaredMetrics metrics;
  bool has_intervals = false;
  for (const ScoreSet& set : sets) {
    if (set.is_inner()) {
      cards.tables.push_back(score_table(set));
      continue;
    }
    sides.push_back(&set);
    cards.note += fmt::format("{}: {}. ", set.title, set.basis);
    for (const ScoreCaution& caution : set.cautions) {
      cards.markup += notice_markup("warning", set.title + ". " + caution.sentence);
    }
    ScoreSet rest = set;
    rest.scores.clear();
    for (const ShownScore& score : set.scores) {
      has_intervals = has_intervals || !score.interval.empty();
      if (std::ranges::count(metrics, score.metric.name, &DeclaredMetric::name) > 0) {
        continue;
      }
      if (metrics.size() < kMostScoreCards) {
        metrics.push_back(score.metric);
      } else {
        rest.scores.push_back(score);
      }
    }
    if (!rest.scores.empty()) {
      cards.tables.push_back(score_table(rest));
    }
  }
  std::string markup;
  for (const DeclaredMetric& metric : metrics) {
    markup += card_markup(metric, sides);
  }
  cards.markup +=
      element("div", markup, fmt::format(R"(class="scores" style="--sides:{}")", sides.size()));
  cards.note = trim(cards.note + (has_intervals ? "Below a score is its 95 % interval." : ""));
  return cards;
}

}  // namespace fovea
