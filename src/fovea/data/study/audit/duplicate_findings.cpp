#include "fovea/data/study/audit/duplicate_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

using DuplicatePairs = std::vector<DuplicatePair>;

constexpr std::array kDuplicateThresholds = {kDuplicateCorrelation, 0.995, 0.998, 0.9995, 0.9999};
/// Slices of different patients correlate as closely as other images' copies do.
constexpr std::size_t kFirstThresholdForCt = 2;

DuplicatePairs pairs_where(DuplicatePairs pairs, const auto& holds) {
  std::erase_if(pairs, [&](const DuplicatePair& pair) { return !holds(pair); });
  return pairs;
}

DuplicatePairs pairs_of(const DuplicatePairs& pairs, Likeness likeness) {
  return pairs_where(pairs, [&](const DuplicatePair& pair) { return pair.likeness == likeness; });
}

std::int64_t largest_crowd(const DuplicatePairs& pairs) {
  std::int64_t largest = 0;
  for (const Indices& set : connected_duplicates(pairs_where(pairs, [](const DuplicatePair& pair) {
         return pair.likeness != Likeness::identical;
       }))) {
    largest = std::max(largest, std::ssize(set));
  }
  return largest;
}

DuplicatePairs duplicates_among_look_alikes(const Study& study, std::vector<Signature> signatures) {
  const bool is_ct = std::ranges::all_of(study.cases, [](const Case& one) {
    return one.facts().dicom && one.facts().dicom->modality == "CT";
  });
  // Thumbnails of one handwritten digit form such a crowd, and are not copies of each other.
  const bool is_tiny = study[0].facts().height < kThumbnailSide;
  std::int64_t crowd = std::max<std::int64_t>(10, study.size() / 2);
  crowd = is_tiny ? std::min(crowd, std::max<std::int64_t>(30, study.size() / 50)) : crowd;
  bool is_raised = false;
  for (std::size_t step = is_ct ? kFirstThresholdForCt : 0; step < kDuplicateThresholds.size();
       ++step) {
    DuplicatePairs pairs = find_duplicates(signatures, kDuplicateThresholds[step]);
    if (largest_crowd(pairs) <= crowd) {
      if (is_raised) {
        log_info(fmt::format(
            "the images all look alike, so only those that correlate above {} count as duplicates",
            kDuplicateThresholds[step]));
      }
      return pairs;
    }
    is_raised = true;
    crowd = std::min(crowd, std::max<std::int64_t>(8, study.size() / 20));
  }
  log_info(
      "the images all look the same when made small, so only exact copies count as duplicates");
  for (Signature& signature : signatures) {
    signature.thumbnail.clear();
  }
  return find_duplicates(signatures);
}

/// The sets that are connected by pairs with different labels. An image that is identical to one
/// of such a pair is among them, as the pair stands for it too.
std::vector<Indices> disagreeing_duplicates(const Study& study, const DuplicatePairs& pairs) {
  const auto differ = [&](const DuplicatePair& pair) {
    return study[pair.first].label != study[pair.second].label;
  };
  const DuplicatePairs copies = pairs_of(pairs, Likeness::identical);
  std::set<std::int64_t> mixed;
  for (const DuplicatePair& pair : pairs_where(copies, differ)) {
    mixed.insert(pair.first);
  }
  DuplicatePairs links = pairs_where(pairs, [&](const DuplicatePair& pair) {
    return pair.likeness != Likeness::identical &&
           (differ(pair) || mixed.contains(pair.first) || mixed.contains(pair.second));
  });
  for (const DuplicatePair& pair : links) {
    mixed.insert({pair.first, pair.second});
  }
  std::ranges::copy_if(copies, std::back_inserter(links),
                       [&](const DuplicatePair& pair) { return mixed.contains(pair.first); });
  return connected_duplicates(links);
}

void report_duplicates(Study& study, FindingKind kind, std::string_view claim,
                       const std::vector<Indices>& sets) {
  for (const Indices& set : sets) {
    Finding finding{kind, Severity::warning};
    // One for each label comes first, so that a shortened list still shows the disagreement.
    std::vector<std::string> entries;
    std::vector<std::string> repeats;
    std::set<std::string> labels;
    for (const std::int64_t index : set) {
      const Case& one = study[index];
      finding.files.push_back(one.name);
      if (kind == FindingKind::label_conflict) {
        (labels.insert(one.label).second ? entries : repeats)
            .push_back(fmt::format("{} ({})", one.name, one.label));
      } else {
        entries.push_back(one.name);
      }
    }
    entries.insert(entries.end(), repeats.begin(), repeats.end());
    finding.message = fmt::format("{} {}: {}", set.size(), claim, join_first(entries, 4));
    study.findings.push_back(std::move(finding));
  }
}

}  // namespace

std::vector<Indices> audit_duplicates(Study& study, std::vector<Signature> signatures,
                                      bool adapts) {
  DuplicatePairs pairs = adapts && study.size() > 0
                             ? duplicates_among_look_alikes(study, std::move(signatures))
                             : find_duplicates(signatures);
  // A turned 6 is a 9.
  const auto is_other_thing = [&](const DuplicatePair& pair) {
    return pair.likeness == Likeness::turned && study[pair.first].label != study[pair.second].label;
  };
  const DuplicatePairs other_things = pairs_where(pairs, is_other_thing);
  std::erase_if(pairs, is_other_thing);

  report_duplicates(study, FindingKind::duplicate, "samples have the same values",
                    connected_duplicates(pairs_of(pairs, Likeness::identical)));
  report_duplicates(study, FindingKind::near_duplicate, "images are nearly the same",
                    connected_duplicates(pairs_of(pairs, Likeness::near)));
  report_duplicates(study, FindingKind::near_duplicate,
                    "samples are mirrored or turned copies of each other",
                    connected_duplicates(pairs_of(pairs, Likeness::turned)));
  report_duplicates(study, FindingKind::label_conflict, "duplicates carry different labels",
                    disagreeing_duplicates(study, pairs));
  report_duplicates(study, FindingKind::label_conflict,
                    "samples match when mirrored or turned, but carry different labels",
                    connected_duplicates(other_things));
  return connected_duplicates(pairs);
}

}  // namespace fovea
