"""Finds the processes and values that can change places without the network or a query noticing.

`inference` sorts the integers of a model by which of them meet, and notes what tells the values of a sort apart. Code
that treats some values alike still runs in some order, so `order` checks that the order cannot matter. What is left
to compare is data: `classes` does that for the constants and processes that `layout` lists. `find` puts it together.
"""
