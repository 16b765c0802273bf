"""A few short runs that together take every edge that can be taken."""
