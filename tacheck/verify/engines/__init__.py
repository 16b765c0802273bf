"""The explorers, behind one protocol. They report what they saw, and conclude nothing."""
