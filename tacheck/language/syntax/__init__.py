""".xta, .xml and .q files to one syntax tree. Names are still text. The only package that imports lark."""
