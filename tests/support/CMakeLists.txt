layer(support parsers)
