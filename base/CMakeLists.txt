layer(base fmt boost_options json)
