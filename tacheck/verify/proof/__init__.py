"""What evidence proves. Nothing outside this package makes a Proof.

Each argument is one module: the reasoning is its docstring, and what it rests on is its list of PREMISES.
conclude.py puts them together. tests/test_premises.py has, for each premise, a model that goes wrong without it.
"""
