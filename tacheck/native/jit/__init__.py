"""The means of making machine code. Nothing here knows about timed automata."""
