// The only file that sees the headers of c10d's backends, and with them gloo_declarations/.
#include "fovea/train/cluster/backends.h"

#define USE_C10D_GLOO
#include <c10/util/ScopeExit.h>

#include <iostream>
#include <sstream>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "fovea/base/error.h"

#if __has_include("fovea_has_nccl.h")
#define USE_C10D_NCCL
#include <torch/csrc/cuda/nccl.h>

#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

namespace fovea::cluster {

c10::intrusive_ptr<c10d::Backend> make_gloo_backend(const BackendSetup& setup) {
  using Gloo = c10d::ProcessGroupGloo;
  // Some versions greet on standard output, which is for results.
  const std::ostringstream greeting;
  const auto restore_output = c10::make_scope_exit(
      [output = std::cout.rdbuf(greeting.rdbuf())] { std::cout.rdbuf(output); });

  const auto options = Gloo::Options::create(setup.timeout);
  options->group_name = setup.name;
  options->threads = 1;
  options->devices = {setup.interface.empty() ? Gloo::createDeviceForHostname(setup.address)
                                              : Gloo::createDeviceForInterface(setup.interface)};
  return c10::make_intrusive<Gloo>(setup.store, setup.rank, setup.size, options);
}

#ifdef USE_C10D_NCCL

std::optional<NcclHeaders> nccl_headers() {
  // Unlike ncclGetVersion(), this is what LibTorch was compiled with: 16 bits for each number.
  const std::uint64_t packed = torch::cuda::nccl::version();
  const auto number = [&](int shift) { return static_cast<int>((packed >> shift) & 0xFFFF); };
  return NcclHeaders{.fovea = {NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH},
                     .libtorch = {number(32), number(16), number(0)}};
}

c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const BackendSetup& setup) {
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = setup.timeout;
  options->group_name = setup.name;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(setup.store, setup.rank, setup.size, options);
}

#else

std::optional<NcclHeaders> nccl_headers() { return std::nullopt; }

c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const BackendSetup& /*setup*/) {
  throw Error("this build of Fovea has no NCCL");
}

#endif

}  // namespace fovea::cluster
