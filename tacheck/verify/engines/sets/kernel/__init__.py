"""Decision diagrams, and a state's actions with their constraints. This is compiled code, as native/kernel is."""
