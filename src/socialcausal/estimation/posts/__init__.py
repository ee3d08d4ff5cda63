"""Influence from one long series of posts.

`fit` (fitting.py) centres the posts (_series.py, _covariates.py) and sorts their authors into cells of
look-alikes (_cells.py, _panel.py). It tests for influence (_peer_test.py), estimates the weights
(_estimator.py) and gives the verdict (_verdict.py). The fit (fitted.py) keeps only its input (_sample.py),
and estimates again for intervals (_bootstrap.py, intervals.py) and held-out errors (_held_out.py).
"""
