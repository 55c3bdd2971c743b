fovea_layer(task_superres TORCH USES fovea_task_common)
