"""The native explorer: a network compiled to machine code, a state store, and the searches over them."""
