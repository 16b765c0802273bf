"""What the differential tests, and the soak, are made of."""
