layer(output model json pugixml)
