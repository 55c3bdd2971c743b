#include "fovea/python/questions.h"

#include <torch/library.h>

#include "fovea/base/error.h"

namespace fovea::python {

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("ask(str name, str keywords, Tensor[] tensors) -> (bool, str, Tensor[])");
}

Answer ask(const std::string& name, const Json& keywords, at::TensorList tensors) {
  static const c10::OperatorHandle operation =
      c10::Dispatcher::singleton().findSchemaOrThrow("fovea::ask", "");
  torch::jit::Stack stack = {name, json_text(keywords), tensors};
  operation.callBoxed(stack);
  if (!stack[0].toBool()) {
    throw Error(stack[1].toStringRef());
  }
  return {Json::parse(stack[1].toStringRef()), stack[2].toTensorVector()};
}

}  // namespace fovea::python
