"""A network as machine code, and the kernel that runs it. Both engines get their successors here."""
