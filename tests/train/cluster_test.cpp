#include <c10/util/ScopeExit.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "fovea/train/cluster/membership.h"
#include "fovea/train/parallel/batch_share.h"
#include "support/helpers.h"

namespace fovea {
namespace {

std::optional<cluster::Membership> membership_under(
    const std::map<std::string, std::string>& variables, const ProcessSettings& settings = {}) {
  for (const auto& [name, value] : variables) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
  const auto clean_up = c10::make_scope_exit([&] {
    for (const auto& [name, value] : variables) {
      ::unsetenv(name.c_str());
    }
  });
  return cluster::find_membership(settings);
}

TEST(Membership, OptionsBeatTorchrunWhichBeatsSlurm) {
  std::map<std::string, std::string> variables = {
      {"SLURM_JOB_ID", "812"}, {"SLURM_STEP_ID", "0"}, {"SLURM_STEP_NUM_TASKS", "8"},
      {"SLURM_PROCID", "5"},   {"SLURM_LOCALID", "1"}, {"SLURM_STEP_NODELIST", "gpu[03-04]"}};
  const auto summary = [&](const ProcessSettings& settings) {
    const cluster::Membership member = membership_under(variables, settings).value();
    return fmt::format("{}/{} local {} at {}:{}", member.rank, member.size,
                       member.local_rank.value_or(-1), member.host, member.port);
  };
  EXPECT_EQ(summary({}), "5/8 local 1 at gpu03:20812");
  variables.insert({{"RANK", "3"}, {"WORLD_SIZE", "4"}, {"LOCAL_RANK", "2"}});
  variables.insert({{"MASTER_ADDR", "head"}, {"MASTER_PORT", "29500"}});
  EXPECT_EQ(summary({}), "3/4 local 2 at head:29500");
  EXPECT_EQ(summary({.rank = 1, .world_size = 2, .local_rank = 0, .coordinator = "[::1]:7"}),
            "1/2 local 0 at ::1:7");
}

TEST(Membership, OneTaskOrABatchScriptIsAnOrdinaryRun) {
  EXPECT_FALSE(membership_under({}));
  EXPECT_FALSE(membership_under({{"WORLD_SIZE", "1"}, {"RANK", "0"}}));
  EXPECT_FALSE(membership_under({{"SLURM_STEP_NUM_TASKS", "1"}, {"SLURM_NTASKS", "4"}}));
  EXPECT_FALSE(
      membership_under({{"SLURM_JOB_ID", "1"}, {"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}}));
}

TEST(Membership, MpirunBeatsTheStepOfItsDaemons) {
  std::map<std::string, std::string> variables = {
      {"OMPI_COMM_WORLD_SIZE", "4"}, {"OMPI_COMM_WORLD_RANK", "3"}, {"PMIX_NAMESPACE", "a@1"}};
  EXPECT_TRUE(refuses([&] { membership_under(variables); }, "need a place to meet"));
  variables.insert({{"SLURM_JOB_ID", "1"}, {"SLURM_JOB_NODELIST", "n[1-3]"}});
  const int port = membership_under(variables).value().port;
  variables.insert({{"SLURM_STEP_ID", "2"},
                    {"SLURM_STEP_NUM_TASKS", "2"},
                    {"SLURM_PROCID", "1"},
                    {"SLURM_STEP_NODELIST", "n[2-3]"}});
  const cluster::Membership member = membership_under(variables).value();
  EXPECT_EQ(fmt::format("{}/{} at {}", member.rank, member.size, member.host), "3/4 at n1");
  EXPECT_EQ(member.port, port);
  variables["PMIX_NAMESPACE"] = "a@2";
  EXPECT_NE(membership_under(variables).value().port, port);
}

TEST(Membership, ATaskOfAnSrunWithinAPtyShellJoins) {
  std::map<std::string, std::string> variables = {{"SLURM_STEP_NUM_TASKS", "4"},
                                                  {"SLURM_PROCID", "0"},
                                                  {"SLURM_NODELIST", "n1"},
                                                  {"SLURM_PTY_PORT", "9"}};
  EXPECT_FALSE(membership_under(variables));
  variables["SLURM_TASK_PID"] = std::to_string(::getpid());
  EXPECT_TRUE(membership_under(variables));
  variables["SLURM_PROCID"] = "2";
  EXPECT_FALSE(membership_under(variables, {.world_size = 1}));
}

TEST(Membership, NonsenseIsRefused) {
  EXPECT_TRUE(refuses([] { membership_under({{"WORLD_SIZE", "two"}}); }, "WORLD_SIZE: 'two'"));
  EXPECT_TRUE(refuses([] { membership_under({{"WORLD_SIZE", "2"}}); }, "nor RANK"));
  EXPECT_TRUE(refuses([] { membership_under({}, {.rank = 1}); }, "--rank needs --world-size"));
  EXPECT_TRUE(refuses([] { membership_under({}, {.rank = 2, .world_size = 2}); }, "no rank 2"));
  for (const char* coordinator : {"head", ":80", "head:0", "head:70000", "head:x"}) {
    const ProcessSettings settings{.rank = 0, .world_size = 2, .coordinator = coordinator};
    EXPECT_TRUE(refuses([&] { membership_under({}, settings); }, "--coordinator")) << coordinator;
  }
}

TEST(Membership, FindsTheFirstHostOfASlurmList) {
  EXPECT_EQ(cluster::first_slurm_host("node-7"), "node-7");
  EXPECT_EQ(cluster::first_slurm_host("a1,b[2-3]"), "a1");
  EXPECT_EQ(cluster::first_slurm_host("gpu-[009,011-012],cpu1"), "gpu-009");
  EXPECT_EQ(cluster::first_slurm_host("rack[1-2]n[05]-ib"), "rack1n05-ib");
  EXPECT_TRUE(refuses([] { cluster::first_slurm_host("gpu[1-"); }, "closing bracket"));
}

TEST(RowShares, EachRowCountsOnceWithinThePieceThatOneProcessGivesIt) {
  Random random(Key(1));
  for (int trial = 0; trial < 300; ++trial) {
    const std::int64_t rows = random.integer(1, 40);
    const std::int64_t pieces = random.integer(1, 6);
    const auto ranks = static_cast<int>(random.integer(1, 10));
    const std::vector<RowShare> alone = row_shares(rows, pieces, 0, 1);
    std::vector<int> counted(rows);
    for (int rank = 0; rank < ranks; ++rank) {
      const std::vector<RowShare> shares = row_shares(rows, pieces, rank, ranks);
      ASSERT_EQ(shares.size(), alone.size());
      for (std::size_t piece = 0; piece < shares.size(); ++piece) {
        const auto& [first, end, part] = shares[piece];
        ASSERT_TRUE(alone[piece].first <= first && first < end && end <= alone[piece].end);
        EXPECT_EQ(part.whole, alone[piece].end - alone[piece].first);
        EXPECT_LT((end - first - 1) * ranks, part.whole);
        for (std::int64_t row = first; row < end && !part.is_stand_in; ++row) {
          ++counted[row];
        }
      }
    }
    EXPECT_EQ(counted, std::vector<int>(rows, 1));
  }
}

}  // namespace
}  // namespace fovea
