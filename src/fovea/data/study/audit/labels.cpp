#include "fovea/data/study/audit/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "fovea/base/text/text.h"
#include "fovea/data/study/counts.h"

namespace fovea {
namespace {

constexpr std::int64_t kFewestOfAClass = 5;

}  // namespace

Findings class_findings(const Study& study, const Indices& training, const Indices& scored) {
  const std::vector<std::int64_t> all = class_counts(study, study.all());
  const std::vector<std::int64_t> trained = class_counts(study, training);
  const std::vector<std::int64_t> tested = class_counts(study, scored);
  if (!trained.empty() && !training.empty() && std::reduce(trained.begin(), trained.end()) == 0) {
    const Case& first = study[training.front()];
    return {{FindingKind::bad_label,
             Severity::error,
             fmt::format("{}: no label is left to learn from, here or in the other {} training "
                         "samples; see whether the labels are read, and what --exclude and the "
                         "split leave",
                         first.origin.empty() ? first.place() : first.origin, training.size() - 1),
             {first.name}}};
  }
  std::vector<std::vector<std::string>> files(all.size());
  for (const Case& one : study.cases) {
    for (const std::int64_t label : std::set(one.classes.begin(), one.classes.end())) {
      if (all[label] < kFewestOfAClass) {
        files[label].push_back(one.name);
      }
    }
  }
  Findings findings;
  for (std::size_t label = 0; label < all.size(); ++label) {
    const char* trouble = trained[label] == 0 ? "but never in training, so it cannot be learnt"
                          : !scored.empty() && tested[label] == 0
                              ? "but never in the validation data, so its score is undefined"
                          : all[label] < kFewestOfAClass ? "too seldom to learn or to score"
                                                         : nullptr;
    if (trouble != nullptr) {
      findings.push_back({FindingKind::rare_class, Severity::warning,
                          fmt::format("the class '{}' occurs {} time{}, {}", study.classes[label],
                                      all[label], all[label] == 1 ? "" : "s", trouble),
                          files[label]});
    }
  }
  return findings;
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  unsigned char last = ' ';
  for (const unsigned char letter : name) {
    if (std::isalpha(letter) == 0 || (std::isupper(letter) != 0 && std::islower(last) != 0)) {
      words.emplace_back();
    }
    if (std::isalpha(letter) != 0) {
      words.back() += static_cast<char>(std::tolower(letter));
    }
    last = letter;
  }
  std::erase(words, "");
  return words;
}

bool names_left_and_right(const std::vector<std::string>& classes) {
  std::set<std::string> words;
  for (const std::string& name : classes) {
    const std::vector<std::string> own = words_of(name);
    words.insert(own.begin(), own.end());
  }
  const auto has_both = [&](const char* left, const char* right) {
    return words.contains(left) && words.contains(right);
  };
  // Single letters are as likely to be an alphabet, which must not be mirrored either.
  return has_both("left", "right") || has_both("l", "r") || has_both("lt", "rt") ||
         has_both("os", "od") || has_both("links", "rechts");
}

}  // namespace fovea
