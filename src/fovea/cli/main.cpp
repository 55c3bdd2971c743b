#include "fovea/cli/program.h"

int main(int count, char** words) { return fovea::run_program({words + 1, words + count}); }
