fovea_layer(task_detect TORCH USES fovea_task_common)
