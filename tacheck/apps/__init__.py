"""The programs: the command line, verifyta, the language server and the puzzles. Only they print or exit."""
