#pragma once

#include <chrono>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "fovea/train/cluster/backend_choice.h"

namespace fovea::cluster {

struct BackendSetup {
  c10::intrusive_ptr<c10d::Store> store;
  /// Tells it from the process's other backends.
  std::string name;
  int rank = 0;
  int size = 1;
  std::chrono::milliseconds timeout;
  /// Where Gloo listens, unless `interface` is set.
  std::string address;
  std::string interface;
};

c10::intrusive_ptr<c10d::Backend> make_gloo_backend(const BackendSetup& setup);

/// Empty in a build without NCCL.
std::optional<NcclHeaders> nccl_headers();
/// Only where nccl_obstacle() finds none.
c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const BackendSetup& setup);

}  // namespace fovea::cluster
