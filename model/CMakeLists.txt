layer(model fmt)
