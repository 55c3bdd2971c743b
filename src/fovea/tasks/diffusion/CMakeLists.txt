fovea_layer(task_diffusion TORCH USES fovea_task_common)
