"""From a model and a statistical query to single random runs. It draws no conclusion from them."""
