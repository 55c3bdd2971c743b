#include "fovea/weights/hub/hub.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/progress.h"
#include "fovea/base/text.h"
#include "fovea/weights/hub/http.h"
#include "fovea/weights/hub/sha256.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr int kHubAttempts = 4;

std::string hub_variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : fallback;
}

Path hub_folder(const char* variable, const Path& fallback) {
  const std::string value = hub_variable(variable, fallback.string());
  return value.starts_with("~/") ? hub_variable("HOME", ".") + value.substr(1) : value;
}

Path hub_home() {
  return hub_folder("HF_HOME", hub_folder("XDG_CACHE_HOME", "~/.cache") / "huggingface");
}

std::string hub_token() {
  const Path saved = hub_folder("HF_TOKEN_PATH", hub_home() / "token");
  std::error_code ignored;
  const std::string token = hub_variable("HF_TOKEN");
  return trim(token.empty() && fs::is_regular_file(saved, ignored) ? read_file(saved) : token);
}

long hub_timeout(const char* variable) {
  constexpr double day = 86'400;
  const double seconds = parse_real(hub_variable(variable)).value_or(10);
  return static_cast<long>(seconds >= 1 ? std::min(seconds, day) : 1);
}

bool hub_is_offline() {
  const std::string value = lowercase(hub_variable("HF_HUB_OFFLINE"));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

// What a server says becomes a file's name only if it passes this.
bool is_hash_text(const std::string& text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// The lock that the hub's own clients take, so that the jobs of a cluster download only once.
class HubLock {
 public:
  explicit HubLock(const Path& path) {
    make_folder(path.parent_path());
    descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    // Where the file system has no locks, the hash still guards the result.
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      log_info("waiting for another download of the same file");
      ::flock(descriptor_, LOCK_EX);
    }
  }
  HubLock(const HubLock&) = delete;
  HubLock& operator=(const HubLock&) = delete;
  ~HubLock() { ::close(descriptor_); }

 private:
  int descriptor_ = -1;
};

struct HubEntry {
  std::string commit;
  /// The SHA-256 of a large file, or Git's hash of a small one.
  std::string hash;
  std::uint64_t size = 0;
};

class HubDownload {
 public:
  HubDownload(const std::string& repository, const std::string& file)
      : file_(file),
        endpoint_(hub_variable("HF_ENDPOINT", "https://huggingface.co")),
        cache_(hub_folder("HF_HUB_CACHE", hub_folder("HUGGINGFACE_HUB_CACHE", hub_home() / "hub"))),
        folder_(cache_ / ("models--" + join(split(repository, '/'), "--"))) {
    endpoint_.erase(endpoint_.find_last_not_of('/') + 1);
    url_ = fmt::format("{}/{}/resolve/main/{}", endpoint_, repository, file);
  }

  // The hub is not asked whether there is something newer, so repeated runs start alike.
  std::optional<Path> cached() const {
    std::error_code ignored;
    if (!fs::is_regular_file(folder_ / "refs/main", ignored)) {
      return std::nullopt;
    }
    const Path path = folder_ / "snapshots" / trim(read_file(folder_ / "refs/main")) / file_;
    return fs::is_regular_file(path, ignored) ? std::optional(path) : std::nullopt;
  }

  Path download() const {
    if (hub_is_offline()) {
      fail("HF_HUB_OFFLINE is set");
    }
    const HubEntry entry = look_up();
    const HubLock lock(cache_ / ".locks" / folder_.filename() / (entry.hash + ".lock"));
    const Path blob = folder_ / "blobs" / entry.hash;
    if (!fs::exists(blob)) {
      fetch_blob(entry, blob);
    }
    Path link = folder_ / "snapshots" / entry.commit / file_;
    make_folder(link.parent_path());
    std::error_code failure;
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link, failure);
    if (!fs::exists(link)) {
      write_file(link, MappedFile(blob).bytes());
    }
    write_file(folder_ / "refs/main", entry.commit);
    return link;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(
        "the pretrained weights are not in {} and cannot be downloaded: {}\nFetch {} on another "
        "machine, then replace --pretrained with: --init {} --init-partial",
        cache_.string(), cause, url_, file_);
  }

  static bool asks_for_token(const HttpResponse& response) {
    return response.is_from_origin && (response.status == 401 || response.status == 403);
  }

  // A public model needs no token, so a mirror learns of it only by asking.
  template <typename Send>
  static HttpResponse with_token_if_asked(HttpRequest& request, const Send& send) {
    HttpResponse response = send();
    if (asks_for_token(response) && request.token.empty()) {
      request.token = hub_token();
      if (!request.token.empty()) {
        response = send();
      }
    }
    return response;
  }

  std::string cause_of(const HttpResponse& response) const {
    if (!response.failure.empty()) {
      return response.failure;
    }
    const char* advice = keeps_token_private(url_)
                             ? " (check HF_TOKEN)"
                             : " (a token is sent only if HF_ENDPOINT is https, or this machine)";
    return fmt::format("the server answered {}{}", response.status,
                       asks_for_token(response) ? advice : "");
  }

  static bool may_pass(const HttpResponse& response) {
    return response.status >= 500 || response.status == 429;
  }

  static void pause_after(int failures) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100 << (2 * failures)) / 4);
  }

  // The hub describes a large file in the redirect to its storage, and itself redirects to a
  // relative address when a model was renamed.
  HttpResponse describe() const {
    HttpRequest request{.url = url_, .timeout_seconds = hub_timeout("HF_HUB_ETAG_TIMEOUT")};
    for (int attempt = 1;; ++attempt) {
      HttpResponse response = with_token_if_asked(request, [&] { return http_head(request); });
      const std::string location = response.headers["location"];
      const bool moved = location.starts_with('/') && !location.starts_with("//") &&
                         !response.headers.contains("x-linked-size");
      if (attempt == kHubAttempts || (!moved && !may_pass(response))) {
        return response;
      }
      if (moved) {
        request.url = url_.substr(0, url_.find('/', url_.find("//") + 2)) + location;
      } else {
        pause_after(attempt);
      }
    }
  }

  HubEntry look_up() const {
    HttpResponse response = describe();
    if (!response.failure.empty() || response.status >= 400) {
      fail(cause_of(response));
    }
    const auto header = [&](const char* linked, const char* plain) {
      return response.headers[response.headers.contains(linked) ? linked : plain];
    };
    std::string hash = header("x-linked-etag", "etag");
    hash.erase(0, hash.starts_with("W/") ? 2 : 0);
    std::erase(hash, '"');
    const std::string commit = response.headers["x-repo-commit"];
    const std::int64_t size = parse_integer(header("x-linked-size", "content-length")).value_or(0);
    if (!is_hash_text(hash) || !is_hash_text(commit) || size <= 0) {
      fail("the answer lacks the file's version, hash or size, so it is not the hub's");
    }
    return {commit, hash, static_cast<std::uint64_t>(size)};
  }

  void fetch_blob(const HubEntry& entry, const Path& blob) const {
    const Path partial = blob.string() + ".incomplete";
    make_folder(blob.parent_path());
    log_info(
        fmt::format("downloading {} ({:.1f} MB)", url_, static_cast<double>(entry.size) / 1e6));
    // Twice, as what an earlier download left may be the damaged part.
    for (int round = 0; round < 2; ++round) {
      fetch_rest(entry, partial);
      if (fs::file_size(partial) == entry.size &&
          (entry.hash.size() != 64 || sha256_text(MappedFile(partial).bytes()) == entry.hash)) {
        append_to_file(partial, "", true);
        fs::rename(partial, blob);
        return;
      }
      fs::remove(partial);
    }
    fail("what arrived does not have the size and hash that the hub states");
  }

  void fetch_rest(const HubEntry& entry, const Path& partial) const {
    append_to_file(partial, "", false);
    std::uint64_t held = fs::file_size(partial);
    const auto kilobytes = [](std::uint64_t bytes) {
      return static_cast<std::int64_t>(bytes / 1000);
    };
    Progress progress("downloading (kB)", kilobytes(entry.size));
    progress.advance(kilobytes(held));
    const auto receive = [&](std::string_view bytes) {
      if (held + bytes.size() > entry.size) {
        fs::remove(partial);
        fail("the server sends more than the size that it states");
      }
      append_to_file(partial, bytes, false);
      progress.advance(kilobytes(held + bytes.size()) - kilobytes(held));
      held += bytes.size();
    };
    HttpRequest request{.url = url_, .timeout_seconds = hub_timeout("HF_HUB_DOWNLOAD_TIMEOUT")};
    for (int failures = 0; held < entry.size;) {
      const std::uint64_t before = held;
      const HttpResponse response =
          with_token_if_asked(request, [&] { return http_get(request, held, receive); });
      failures = held > before ? 0 : failures + 1;
      if (failures == kHubAttempts || (response.status >= 400 && !may_pass(response))) {
        fail(
            fmt::format("{}; running this again continues from byte {}", cause_of(response), held));
      }
      pause_after(failures);
    }
  }

  std::string file_;
  std::string endpoint_;
  Path cache_;
  Path folder_;
  std::string url_;
};

}  // namespace

Path hub_file(const std::string& repository, const std::string& file) {
  const HubDownload download(repository, file);
  const std::optional<Path> cached = download.cached();
  return cached ? *cached : download.download();
}

}  // namespace fovea
