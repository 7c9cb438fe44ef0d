program(slicectl parsers output)
