"""From data to a model: Graph Causality Learning (gcl.py), `fit` (posts/) and `fit_episodes` (episodes/).

The two fits share how they are judged (_inference.py), saved (_archive.py, loading.py) and compared.
"""
