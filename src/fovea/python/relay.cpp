// A result that is put off has a stand-in. Code that Python's overrides do not reach, such as an
// autograd.Function, may take the stand-in's place in the graph before there is a result. The
// relay holds that place, and is joined to the result later.
#include <torch/library.h>

namespace fovea::python {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::Node;
using torch::autograd::variable_list;

struct RelayFunction : torch::autograd::Function<RelayFunction> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& anchor,
                            at::IntArrayRef sizes) {
    return anchor.new_empty_strided(sizes, std::vector<std::int64_t>(sizes.size(), 0));
  }

  static variable_list backward(AutogradContext* /*context*/, const variable_list& incoming) {
    return {incoming[0], {}};
  }
};

/// autograd.grad() skips a node that ranks lower than its inputs, and a rank is final once another
/// node builds on it. So each relay gets one above any that its result can have.
struct NodeRank : Node {
  static void raise(Node& node) {
    static std::atomic<std::uint64_t> relays = 0;
    node.*(&NodeRank::topological_nr_) = ++relays << 24U;
  }
};

void open_relay(const at::Tensor& stand_in) {
  const at::Tensor anchor = at::empty({}, at::kFloat).requires_grad_();
  const at::Tensor carrier = RelayFunction::apply(anchor, stand_in.sizes());
  NodeRank::raise(*carrier.grad_fn());
  torch::autograd::impl::set_gradient_edge(stand_in, torch::autograd::impl::gradient_edge(carrier));
}

void close_relay(const at::Tensor& stand_in, const at::Tensor& result) {
  stand_in.grad_fn()->next_edges().front() = torch::autograd::impl::gradient_edge(result);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("open_relay",
              torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, open_relay));
  library.def("close_relay",
              torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, close_relay));
}

}  // namespace fovea::python
