fovea_layer(task_common TORCH USES fovea_train fovea_report)
