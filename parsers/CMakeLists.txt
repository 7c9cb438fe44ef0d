layer(parsers model boost_options json pugixml)
