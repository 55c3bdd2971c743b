"""The arithmetic of the scripts that profile steps and time real runs. Nothing here is timed."""

from collections import Counter

import pytest
import time_shares
import torch
import whole_run_peer
from sklearn.metrics import roc_auc_score

PRODUCT = "fovea::kernels::N_AVX3::conv::multiply_block<12, false>"
TRANSFORM = "fovea::kernels::N_AVX2::conv::gather_tiles<fovea::kernels::N_AVX2::conv::Winograd4>"


def test_start_up_and_the_peak_loop_are_no_part_of_a_profile():
    peak = "fovea::kernels::N_AVX3::conv::multiply_in_registers"
    samples = [(1.0, "dlopen"), (2.5, PRODUCT), (3.5, TRANSFORM), (4.0, peak), (4.5, "exit")]
    assert time_shares.timed_samples(samples, 2) == [PRODUCT, TRANSFORM]


def test_the_rate_of_products_counts_only_their_share_of_the_step():
    functions = Counter({PRODUCT: 50, TRANSFORM: 30, "__kmp_wait_template": 15, "malloc": 5})
    result = {"step_ms": 400, "product_gflop": 40, "peak_gflops": 250}
    shares = ["50 %", "0 %", "0 %", "30 %", "0 %", "0 %", "15 %", "5 %"]
    row = time_shares.table_row("w", result, functions)
    assert row == ["w", "400 ms", *shares, "40", "200 of 250", "80 %"]


def test_the_peer_scores_as_scikit_learn_does():
    torch.manual_seed(0)
    scores, labels = torch.randint(3, (60, 3)).float().softmax(1), torch.arange(60) % 3
    expected = roc_auc_score(labels, scores, multi_class="ovr")
    assert whole_run_peer.mean_auc(scores, labels) == pytest.approx(expected)
