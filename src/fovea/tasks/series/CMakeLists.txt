fovea_layer(task_series TORCH USES fovea_task_classify)
