fovea_layer(report USES fovea_base)
fovea_join_sources(fovea_report 8)
