// The parts that a task makes for predicting and scoring.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// Why cases are predicted.
enum class Purpose : std::uint8_t {
  /// At the end of every run, so a costly model may give less here.
  validation,
  out_of_fold,
  test,
  /// `eval`.
  evaluation,
  /// `predict`. The cases have no labels.
  prediction,
};

/// Out of fold, a writer finds the number of each case's fold in this field, from 1.
inline constexpr const char* kFoldField = "fold";

using PredictionSink = std::function<void(std::int64_t index, const Fields& predicted)>;

/// Trained networks with all that comes before and after them: one model, or an ensemble. The
/// command line and `Fovea::predict` share it, and any number of threads may call it.
class Model {
 public:
  virtual ~Model() = default;

  /// What speaks against predicting these cases. Errors stop the command before the work.
  virtual Findings check(const Study& /*study*/, const Indices& /*indices*/) const { return {}; }

  /// Hands each case's prediction to `sink` once, on the calling thread and on the CPU. Several
  /// processes all call this and may share the work; only the first one's sink needs the results.
  virtual void predict(const Study& study, const Indices& indices, Purpose purpose,
                       const PredictionSink& sink) const = 0;
};

/// Turns predictions into files. Only a process that may write has one. It refuses what it cannot
/// write when it is made, before the work.
class PredictionWriter {
 public:
  virtual ~PredictionWriter() = default;

  /// Cases come in any order.
  virtual void add(std::int64_t index, const Fields& predicted) = 0;
  /// Gives keys for the command's result; out of fold, `oof` with the path. Any `findings`
  /// join the command's own.
  virtual Json commit() = 0;
};

/// Predictions that any tool wrote. The workflow pairs them with the true cases.
class PredictionFiles {
 public:
  struct Entry {
    /// Of the input, with or without its folders and suffix; empty if the files do not say.
    std::string name;
    /// As Case::input_checksum; 0 if the files do not say.
    std::uint64_t checksum = 0;
  };

  virtual ~PredictionFiles() = default;

  virtual std::vector<Entry> entries() const = 0;
  /// What Model::predict() would give for the case. Throws InputError if it does not fit.
  virtual Fields read(std::size_t entry, std::int64_t index) const = 0;

  /// The prediction for a case without an entry, in a format that lists only what was found.
  virtual std::optional<Fields> of_unlisted_case() const { return std::nullopt; }
  /// Empty if entries without a true case are only counted. Otherwise they are an error, and this
  /// is its way out.
  virtual std::string advice_on_strays() const { return ""; }
};

}  // namespace fovea
