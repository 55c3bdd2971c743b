// What libFuzzer calls. It passes over our own flags, as they start with two dashes:
//   --target=NAME  --seeds=FOLDER (filled before the search)  --seconds=N (of processor time)
#include <ATen/Parallel.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "fovea/base/text/text.h"
#include "fuzz/target.h"

namespace fovea {
namespace {

// libFuzzer's own limits go by the clock, so on a busy machine they would mean something else.
constexpr int kHangProcessorSeconds = 20;

struct FuzzSession {
  const FuzzTarget* target = nullptr;
  double seconds = 0;
  Path folder = std::filesystem::temp_directory_path() / fmt::format("fovea-fuzz-{}", ::getpid());

  ~FuzzSession() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }
};

FuzzSession& fuzz_session() {
  static FuzzSession session;
  return session;
}

std::string fuzz_flag(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) {
      return std::string(argument.substr(start.size()));
    }
  }
  return "";
}

const FuzzTarget& fuzz_target_named(const std::string& name) {
  std::vector<std::string> names;
  for (const FuzzTarget* target : fuzz_targets()) {
    if (target->name == name) {
      return *target;
    }
    names.emplace_back(target->name);
  }
  fmt::print(stderr, "--target= takes one of: {}\n", join(names, " "));
  std::exit(2);
}

void start_fuzzing(std::span<char*> arguments) {
  FuzzSession& session = fuzz_session();
  session.target = &fuzz_target_named(fuzz_flag(arguments, "--target="));
  session.seconds = parse_real(fuzz_flag(arguments, "--seconds=")).value_or(0);
  at::set_num_threads(1);
  make_folder(session.folder);
  if (const Path seeds = fuzz_flag(arguments, "--seeds="); !seeds.empty()) {
    int number = 0;
    for (const std::string& seed : session.target->seeds(session.folder)) {
      write_file(seeds / fmt::format("seed-{}", ++number), seed);
    }
  }
  // libFuzzer answers an abort with the stack, and saves the input.
  std::signal(SIGPROF, [](int) { std::abort(); });
}

void allow_processor_seconds(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  ::setitimer(ITIMER_PROF, &timer, nullptr);
}

void fuzz_once(std::string_view input) {
  const FuzzSession& session = fuzz_session();
  allow_processor_seconds(kHangProcessorSeconds);
  accepts(*session.target, input, session.folder);
  allow_processor_seconds(0);
  if (session.seconds > 0 && static_cast<double>(std::clock()) > session.seconds * CLOCKS_PER_SEC) {
    std::raise(SIGUSR1);  // Asks libFuzzer to print its totals and end.
  }
}

}  // namespace
}  // namespace fovea

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  fovea::start_fuzzing({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  fovea::fuzz_once({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
