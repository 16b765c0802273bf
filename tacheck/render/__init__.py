"""Results as text, JSON, graphs and pictures. Nothing here prints, and networkx and Graphviz load on use."""
