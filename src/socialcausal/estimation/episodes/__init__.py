"""Influence from many short episodes, in each of which one group answers one question over a few rounds.

`fit_episodes` (fitting.py) puts the answers (data.py) in common units (_scales.py, _outliers.py), and finds
who hears whom in each episode (_seating.py). It regresses each move on its terms (_dynamics.py) for everyone
at once (_pooled.py), gives the verdict (_verdict.py), and then lets people differ (_people.py). The fit
(fitted.py) answers with forecasts (forecasting.py, _pins.py) and with people's effects (influence.py).
"""
