"""Writes a workload's network to FOLDER as ONNX, with its inputs and what PyTorch predicts."""

import argparse
from pathlib import Path

import numpy as np
import torch
from catalog import WORKLOADS, make_workload
from torch.utils._pytree import tree_leaves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()

    torch.manual_seed(0)
    workload = make_workload(options.workload)
    network = workload.network.eval()
    with torch.no_grad():
        outputs = tree_leaves(network(*workload.inputs))
        torch.onnx.export(network, workload.inputs, options.folder / "model.onnx", verbose=False)
    np.savez(options.folder / "inputs.npz", *(x.numpy() for x in workload.inputs))
    np.savez(options.folder / "outputs.npz", *(x.numpy() for x in outputs))


if __name__ == "__main__":
    main()
