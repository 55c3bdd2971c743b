fovea_layer(onnx TORCH USES fovea_infer fovea_nn)
