"""What evidence proves. Nothing outside this package makes a Proof.

Each argument is one module. The reasoning is its docstring, and its ARGUMENT lists what that rests on: the kinds of
question and the features of a model that it covers, and its further premises. conclude.py puts the arguments together.
tests/verify/test_premises.py has, for each premise and each feature left out, a model that goes wrong without it.
"""
