"""From shared beliefs to a model: Graph Causality Learning (gcl.py), and `fit`, which learns the weights too.

`fit` (fitting.py) reads the posts as time series (_series.py), and regresses each agent on its in-neighbours
(_regression.py). It imputes silent steps (_imputation.py), tests on held-out posts (_validation.py), and
keeps what it chose (_estimator.py) for the bootstrap (intervals.py).
"""
