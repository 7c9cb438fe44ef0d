layer(model base)
