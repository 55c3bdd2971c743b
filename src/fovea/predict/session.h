// What every kind of model does to load, and around each call.
#pragma once

#include <c10/util/Exception.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "fovea/base/error.h"
#include "fovea/base/log/quiet.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/predict/models.h"
#include "fovea/workflow/job.h"

namespace fovea::predict {

/// Our own exceptions would bring {fmt} into the public headers.
template <typename Work>
auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (const InputError& fault) {
    throw std::invalid_argument(fault.what());
  } catch (const c10::Error& failure) {
    throw std::runtime_error(failure.what_without_backtrace());
  }
}

/// Does `work` on the calling thread, silently and with the machine's thread count.
template <typename Work>
auto run_on(const Machine& machine, const Work& work) {
  const ThreadCount threads(machine.threads);
  const Quiet quiet;
  return with_public_errors(work);
}

/// Sets an option as its flag would, so that its declaration checks the value.
template <typename Value>
void give(OptionSet& options, const std::string& name, const std::optional<Value>& value) {
  if (value) {
    options.find(name)->assign({fmt::format("{}", *value)}, name);
  }
}

/// Reads the model files, which must be of `task`, and decides the machine.
Job open_models(const Path& model, const LoadOptions& options, const std::string& task);

}  // namespace fovea::predict
