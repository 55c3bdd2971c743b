fovea_layer(tasks_series TORCH USES fovea_tasks_classify)
