"""Section 8 of Kayaalp and Sayed's paper, rerun with its Table 1 on the graph of `socialcausal.examples`."""

from socialcausal.paper import figures  # noqa: F401  (it registers the plot and the view)
