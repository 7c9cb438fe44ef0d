layer(support slicectl_core)
