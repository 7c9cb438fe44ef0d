program(slicectl parsers output yaml)
