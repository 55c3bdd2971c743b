#include <cstdio>
#include <cstdlib>

#include "fovea/cli/program.h"

int main(int count, char** words) {
  const int status = fovea::run_program({words + 1, words + count});
  // LibTorch would take over a third of a short command's time to unregister its operators.
  std::fflush(nullptr);
  std::_Exit(status);
}
