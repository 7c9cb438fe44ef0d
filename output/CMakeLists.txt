layer(output model pugixml)
