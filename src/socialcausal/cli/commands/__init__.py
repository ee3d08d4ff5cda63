"""One module for each command, with `EXAMPLES`, `add_arguments(parser)` and `run(job)` -> Result.

A module's docstring is its command's description. To keep `--help` quick, NumPy and pandas load only
inside `run`, as they do through the lazy `import socialcausal as sc`.
"""

COMMANDS = {
    "demo": "rank a small built-in network and write a report",
    "rank": "rank agents by how much they move the others' beliefs",
    "steady-state": "where beliefs or opinions settle, and how polarized opinions are",
    "influence": "the effect of chosen agents on chosen agents",
    "intervene": "the effect of pinning a group, in the long run or step by step",
    "dose-response": "the effect of one agent for each belief that it is pinned to",
    "exposure": "who moves one agent most",
    "susceptibility": "which agents are easiest to move",
    "remove": "what would change without some accounts or links",
    "audit": "the harm that suspects do, and whom to ban",
    "choose": "the agents who together move the rest most",
    "defend": "the agents who would undo most of the harm of a group",
    "compare": "how influence changed between two saved fits",
    "episodes": "learn from experiments, panels or debates, and forecast them",
    "bots": "how far bots could mislead the network, and how to defend it",
    "paper": "rerun the simulations of the paper behind the method, and draw its figures",
}
