"""A model as UPPAAL's XML or as .xta. It works on the user's text and not on the syntax tree, which has no comments.

Either format is read into the elements of the XML format, changed there, and written out from there.
"""
