layer(parsers model pugixml)
