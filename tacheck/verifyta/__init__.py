"""What UPPAAL's verifyta prints and writes, as its clients read it. docs/uppaal.md lists the formats."""
