"""A checked model as data: types, resolved expressions, and processes whose variables have addresses."""
