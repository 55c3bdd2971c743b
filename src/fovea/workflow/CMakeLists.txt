fovea_layer(workflow TORCH USES fovea_data_study fovea_onnx fovea_report fovea_score fovea_weights_hub
  fovea_weights_pytorch)
