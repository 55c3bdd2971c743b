#include "fovea/onnx/calls.h"

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include "fovea/base/error.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::onnx {
namespace {

class CallListener {
 public:
  Traced add(const at::Tensor& tensor) {
    Traced traced{std::ssize(pinned_), {}, tensor.sizes().vec(), tensor.scalar_type()};
    pinned_.emplace_back(tensor.getIntrusivePtr());
    numbers_[tensor.unsafeGetTensorImpl()] = traced.number;
    return traced;
  }

  Traced find(const at::Tensor& tensor) const {
    const auto found = numbers_.find(tensor.unsafeGetTensorImpl());
    const bool is_constant = found == numbers_.end();
    return {is_constant ? -1 : found->second, is_constant ? tensor : at::Tensor(),
            tensor.sizes().vec(), tensor.scalar_type()};
  }

  void begin(const at::RecordFunction& operation) {
    if (depth_++ > 0) {
      return;
    }
    Call call{std::string(operation.name()).substr(std::string_view("aten::").size())};
    for (const c10::IValue& input : operation.inputs()) {
      call.arguments.push_back(argument_of(input));
    }
    if (call.name.ends_with('_')) {
      call.name.pop_back();
      // The tensors that share its memory would not be seen to change.
      call.name += operation.inputs().front().toTensor().is_view() ? " on a view" : "";
    }
    open_ = std::move(call);
  }

  void end(const at::RecordFunction& operation) {
    if (--depth_ > 0 || !depends_on_inputs(open_)) {
      return;
    }
    if (!operation.outputs().empty() && operation.outputs().front().isTensor()) {
      open_.result = add(operation.outputs().front().toTensor());
    }
    calls.push_back(std::move(open_));
  }

  std::vector<Call> calls;

 private:
  /// A constant is expanded to the batch, which depends on the inputs too.
  static bool depends_on_inputs(const Call& call) {
    return call.name == "expand" ||
           std::ranges::any_of(call.arguments, [](const Argument& argument) {
             return std::ranges::any_of(argument.tensors,
                                        [](const Traced& one) { return one.number >= 0; });
           });
  }

  Argument argument_of(const c10::IValue& input) const {
    if (input.isTensor()) {
      return input.toTensor().defined() ? Argument{{find(input.toTensor())}} : Argument();
    }
    Argument argument{.plain = input.isTensorList() ? c10::IValue() : input};
    for (const at::Tensor& tensor : input.isTensorList() ? input.toTensorVector() : Tensors()) {
      argument.tensors.push_back(find(tensor));
    }
    return argument;
  }

  int depth_ = 0;
  Call open_;
  std::map<const c10::TensorImpl*, std::int64_t> numbers_;
  /// They keep the addresses from being reused, but not the values alive.
  std::vector<c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>> pinned_;
};

thread_local CallListener* call_listener = nullptr;

at::RecordFunctionCallback listening_callback() {
  at::RecordFunctionCallback callback(
      [](const at::RecordFunction& operation) -> std::unique_ptr<at::ObserverContext> {
        call_listener->begin(operation);
        return nullptr;
      },
      [](const at::RecordFunction& operation, at::ObserverContext*) {
        call_listener->end(operation);
      });
  return callback.needsInputs(true).needsOutputs(true).scopes({at::RecordScope::FUNCTION});
}

}  // namespace

Calls calls_of(const TensorFunction& function, const Tensors& inputs) {
  const at::NoGradGuard no_gradients;
  const nn::ReferenceKernels reference;
  CallListener listener;
  Calls found;
  for (const at::Tensor& input : inputs) {
    found.inputs.push_back(listener.add(input));
  }
  call_listener = &listener;
  const at::CallbackHandle handle = at::addThreadLocalCallback(listening_callback());
  const auto stop_listening = c10::make_scope_exit([&] { at::removeCallback(handle); });
  for (const at::Tensor& output : function(inputs)) {
    if (found.outputs.emplace_back(listener.find(output)).number < 0) {
      throw InputError("a result of its network is computed outside ATen");
    }
  }
  found.calls = std::move(listener.calls);
  return found;
}

}  // namespace fovea::onnx
