"""For each class of result, the plots that it has. The first is the default."""

from collections.abc import Callable

import socialcausal as sc
from socialcausal import whatif
from socialcausal.output.plots import beliefs, bots, effects, ranking
from socialcausal.output.plots import whatif as _whatif

KINDS: dict[type, dict[str, Callable[..., None]]] = {
    sc.Ranking: {"ranking": ranking.beside_centrality, "network": ranking.network},
    sc.Influence: {"heatmap": effects.heat_map, "pairs": effects.strongest_pairs},
    sc.StrongestEffects: {"pairs": effects.strongest_pairs},
    sc.SteadyState: {"beliefs": beliefs.steady_state},
    sc.Run: {"beliefs": beliefs.over_time, "log-ratios": beliefs.log_ratios},
    sc.Posts: {"posts": beliefs.posts},
    sc.GclEstimate: {"informativeness": beliefs.informativeness},
    sc.Fit: {"errors": beliefs.held_out_errors, "informativeness": beliefs.informativeness},
    sc.RankIntervals: {"ranking": ranking.with_intervals, "network": ranking.fitted_network},
    sc.InfluenceIntervals: {"pairs": effects.with_intervals, "heatmap": effects.fitted_heat_map},
    whatif.Intervention: {"auto": _whatif.intervention, "agents": _whatif.most_moved, "curve": _whatif.curve},
    whatif.DoseResponse: {"doses": _whatif.dose_response},
    whatif.Movers: {"agents": _whatif.movers},
    whatif.Susceptibility: {"agents": _whatif.susceptibility},
    whatif.Removal: {"agents": _whatif.removal},
    whatif.Choice: {"picks": _whatif.choice},
    sc.bots.ExpectedBelief: {"beliefs": bots.expected},
    sc.bots.SimulatedBelief: {"beliefs": bots.simulated},
    sc.bots.Comparison: {"beliefs": bots.comparison},
    sc.bots.Defence: {"beliefs": bots.defence},
    sc.bots.Exposure: {"exposure": bots.exposure},
}
