"""What UPPAAL's verifyta prints and writes, as its clients read it. docs/verifyta.md lists the formats."""
