"""A model's ONNX file in ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
from support.program import run


class Exported:
    def __init__(self, model, out, *options):
        run("export", model, "--out", out, *options)
        onnx.checker.check_model(out, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = 1, 3
        self.session = onnxruntime.InferenceSession(out, settings)
        self.texts = self.session.get_modelmeta().custom_metadata_map

    def metadata(self, key):
        return json.loads(self.texts[key])

    def __call__(self, image, **inputs):
        """`image` is a batch. Gives the outputs by name."""
        arrays = {"image": np.float32(image)} | inputs
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, arrays), strict=True))


def batch_of(pixels):
    """Of one image [height, width(, channels)]."""
    return np.moveaxis(np.atleast_3d(pixels), 2, 0)[None]
