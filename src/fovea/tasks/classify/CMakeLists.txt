fovea_layer(task_classify TORCH USES fovea_task_common)
