"""The store and the searches, which are the same for every model. This is compiled code, as native/kernel is.

A *record* is a packed state, and a *node* its number in the store.
"""
