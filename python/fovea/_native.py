"""Loads the engine, which registers its operators as `torch.ops.fovea`."""

from typing import Any

import torch
from fovea_program import BUILD, NATIVE, require_torch

require_torch(torch.__version__)
torch.ops.load_library(str(NATIVE / "fovea_engine.so"))

VERSION = BUILD["version"]
ops: Any = torch.ops.fovea
