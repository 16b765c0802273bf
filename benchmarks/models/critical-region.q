E<> Cell(1).inside && Arbiter(1).closed
