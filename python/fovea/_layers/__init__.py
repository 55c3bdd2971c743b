"""Which of PyTorch's functions the kernels take, and with which arguments."""

from fovea._layers import convolutions, elementwise, norms, spatial, tokens
from fovea._layers.handlers import HANDLERS

__all__ = ["HANDLERS", "convolutions", "elementwise", "norms", "spatial", "tokens"]
