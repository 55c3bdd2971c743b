fovea_layer(report USES fovea_base)
