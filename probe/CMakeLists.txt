program(probe parsers output)
