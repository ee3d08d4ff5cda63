"""Results put into plain words, tables and charts."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import socialcausal as sc
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.result import Result
from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._base.wording import number
from socialcausal._linalg.stationary import pagerank
from socialcausal.model.influence import SMALLER_QUERIES, Influence, StrongestEffects
from socialcausal.model.ranking import Ranking
from socialcausal.network import Network
from socialcausal.network.centrality import followers
from socialcausal.output.display import pair_names
from socialcausal.output.report import Bars, Explorer, Report, Section
from socialcausal.output.report.page import write_page

if TYPE_CHECKING:
    import pandas as pd

CHARTED = 15
EFFECTS_EACH = 10
MOST_EXPLORED = 10_000
MOST_SORTED = 2_000_000  # pairs; the weaker ones stay source by source, as sorting them would take seconds
BYTES_TO_SORT = 40  # for each pair: its place in the order, and its copy
LEADERS_EXPLORED = 16  # without a factorization, each costs an iterative solve

RANKING_COLUMNS = (
    "score is an agent's share of all influence, where moving influential agents counts for more. air is the "
    "mean size of its effect on the others' belief in the truth. in_degree counts its followers; that and "
    "the other centralities look only at the graph."
)
EFFECT_MEANING = (
    "An effect is the fall in the target's belief in the truth, as a probability, while the source is "
    "pinned. A negative one is a rise."
)
NO_TEST = "This result carries no test against what the agents said; `fit` makes one."
VERDICTS = {
    True: "The network predicts held-out posts better than each agent's own past and the crowd's mean.",
    False: "The network predicts held-out posts no better than each agent's own past and the crowd's mean.",
}


def write_report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write any result as one self-contained web page, which works offline."""
    match result:
        case Ranking():
            report = of_ranking(result, {})
        case Influence() | StrongestEffects():
            report = of_effects(result)
        case sc.RankIntervals():
            report = of_rank_intervals(result, {})
        case sc.InfluenceIntervals():
            report = of_effect_intervals(result)
        case _:
            report = Report(type(result).__name__, result.summary(), result.to_frame())
    if (supported := getattr(result, "supported", None)) is None:
        report = replace(report, support=NO_TEST)
    else:
        report = replace(report, support=VERDICTS[bool(supported)], supported=supported)
    origin = report.network and report.network.origin
    write_page(replace(report, read=origin.summary().splitlines() if origin else ()), Path(path))


def of_ranking(ranking: Ranking, running: dict[str, Any], graph: Network | None = None) -> Report:
    """`running` is `threads=` and `progress=`, for the page's effects. `graph` is who follows whom."""
    return _of_ranked(ranking, _beside_graph(ranking, graph), running)


def _beside_graph(ranking: Ranking, graph: Network | None) -> "pd.DataFrame":
    """A fitted model keeps only some links, whereas a centrality should be that of the graph as given."""
    if graph is None or graph is ranking.model.network:
        return ranking.to_frame()
    table = ranking.top(len(graph))
    rows = graph.positions(table.index.to_numpy())
    return table.assign(
        in_degree=followers(graph.listening)[rows], pagerank=pagerank(graph.listening, Compute())[rows]
    )


def of_rank_intervals(
    intervals: "sc.RankIntervals", running: dict[str, Any], graph: Network | None = None
) -> Report:
    ranked, ends = _beside_graph(intervals.ranking, graph), intervals.to_frame()
    table = ends.join(ranked.drop(columns=ends.columns, errors="ignore"))
    report = _of_ranked(intervals.ranking, table, running)
    meaning = (
        f"{_interval_words(intervals)} top_chance is the chance of being in the top {intervals.top_size}."
    )
    return replace(
        report,
        finding=f"{report.finding}\n{meaning}",
        result=intervals,
        supported=intervals.supported,
        table_note=f"{RANKING_COLUMNS} {meaning}",
        columns=["rank", "rank_low", "rank_high", "top_chance", "score", "score_low", "score_high", "air"],
    )


def _interval_words(intervals: "sc.RankIntervals | sc.InfluenceIntervals") -> str:
    return f"_low and _high bound {intervals.level:.0%} intervals, from {intervals.resamples:,} resamples."


def _of_ranked(ranking: Ranking, table: "pd.DataFrame", running: dict[str, Any]) -> Report:
    return Report(
        "Who moves the others most",
        "\n".join([*_leaders(table), ranking.summary()]),
        table,
        result=ranking,
        network=ranking.model.network,
        table_title="The ranking",
        table_note=RANKING_COLUMNS,
        columns=["rank", "score", "air", "in_degree", "pagerank"],
        sections=lambda: _ranking_sections(ranking, table, running),
    )


def _leaders(table: "pd.DataFrame") -> list[str]:
    """The head of a ranking, in words."""
    if table["log_air"].max() == -np.inf:
        return []
    names, tied = table.index[:3].tolist(), int((table["rank"] == 1).sum())
    if tied == len(table):
        return [f"All {tied:,} agents are equally influential."]
    if tied > 1:
        lead = f"{tied:,} agents share first place, {names[0]!r} among them."
    else:
        lead = f"Agent {names[0]!r} is the most influential, ahead of {' and '.join(map(repr, names[1:]))}."
    air = number(table["air"].iloc[0], table["log_air"].iloc[0])
    words = f"{lead} Pinning its belief moves the others' belief in the truth by {air} on average."
    heard = table["in_degree"].to_numpy()
    if (hub := int(heard.argmax())) >= tied:
        name, rank = table.index[[hub]].tolist()[0], table["rank"].iloc[hub]
        words += f" Agent {name!r} has more followers ({heard[hub]:,} to {heard[0]:,}) but ranks {rank:,}."
    return [words]


def _ranking_sections(ranking: Ranking, table: "pd.DataFrame", running: dict[str, Any]) -> list[Section]:
    charted = [
        name for name in ("score", "log_score", "score_low", "score_high", "pagerank") if name in table
    ]
    note = "Causal influence, beside what the graph alone would suggest."
    bars = Bars("The leaders", table[charted].head(CHARTED), note)
    if ranking.exact:
        effects = ranking.model.strongest_effects(EFFECTS_EACH, "both", ranking.belief, **running)
        offered = table.index[:MOST_EXPLORED]
        limit = f"The first {len(offered):,} agents are on offer." if len(offered) < len(table) else ""
        return [bars, _explorer(offered, effects, limit)]
    leaders = table.index[:LEADERS_EXPLORED]
    rows = ranking.model.influence(leaders.to_numpy(), None, ranking.belief, **running)
    limit = f"In an approximate ranking, only the effects of the first {len(leaders)} agents are listed."
    return [bars, _explorer(leaders, rows, limit)]


def of_effects(result: Influence | StrongestEffects) -> Report:
    return _of_pairs(result, result.to_frame())


def of_effect_intervals(intervals: "sc.InfluenceIntervals") -> Report:
    pairs = intervals.influence.to_frame().assign(
        effect_low=intervals.low.ravel(), effect_high=intervals.high.ravel()
    )
    report = _of_pairs(intervals.influence, pairs)
    finding = f"{report.finding}\n{_interval_words(intervals)}"
    return replace(report, finding=finding, result=intervals, supported=intervals.supported)


def _of_pairs(result: Influence | StrongestEffects, pairs: "pd.DataFrame") -> Report:
    table = _strongest_first(pairs)

    def sections() -> list[Section]:
        head = table.head(CHARTED)
        bars = Bars("The strongest effects", head.set_axis(pair_names(head.index, 20)).rename_axis("pair"))
        sources, targets = (table.index.unique(end) for end in ("source", "target"))
        if min(len(sources), len(targets)) <= 1:
            return [bars]
        offered = sources.append(targets).unique()[:MOST_EXPLORED]
        return [bars, _explorer(offered, result, "Only the pairs in the table below are considered.")]

    return Report(
        "Who moves whom",
        f"{_strongest_effect(table)}\n{result.summary()}",
        table,
        result=result,
        network=result.model.network,
        table_title="The effects, strongest first",
        table_note=EFFECT_MEANING,
        sections=sections,
    )


def _strongest_first(pairs: "pd.DataFrame") -> "pd.DataFrame":
    """The pairs of different agents, or of an agent with itself if there is no other."""
    require_memory(BYTES_TO_SORT * len(pairs), f"sorting {len(pairs):,} pairs", SMALLER_QUERIES)
    (sources, targets), (rows, columns) = pairs.index.levels, pairs.index.codes
    others = targets.get_indexer(sources)[rows] != columns
    return pairs.iloc[_descending(pairs["log_effect"].to_numpy(), others)] if others.any() else pairs


def _descending(logs: Floats, kept: Flags) -> Integers:
    """The rows that are kept: the `MOST_SORTED` largest in order, and then the rest as they come."""
    strong = kept
    if np.count_nonzero(kept) > MOST_SORTED:
        strong = kept & (logs > np.partition(logs[kept], -MOST_SORTED - 1)[-MOST_SORTED - 1])
    head = np.flatnonzero(strong)
    return np.r_[head[np.argsort(-logs[head], kind="stable")], np.flatnonzero(kept & ~strong)]


def _strongest_effect(table: "pd.DataFrame") -> str:
    if table.empty or table["log_effect"].iloc[0] == -np.inf:
        return "No source moves any target: none is heard by one, even through others, or none would change."
    first, (source, target) = table.iloc[0], table.index[:1].tolist()[0]
    size = number(abs(first["effect"]), first["log_effect"])
    verb = "raises" if np.signbit(first["effect"]) else "lowers"
    return (
        f"The strongest effect is that of {source!r} on {target!r}: pinning the first "
        f"{verb} the second's belief in the truth by {size}."
    )


def _explorer(offered: "pd.Index", effects: Influence | StrongestEffects, limit: str) -> Explorer:
    pairs = effects.to_frame()
    if isinstance(effects, Influence):
        pairs = _strongest_first(pairs[_leading_cells(effects, offered).ravel()])
    kept = np.zeros(len(pairs), bool)
    for labels, codes in zip(pairs.index.levels, pairs.index.codes, strict=True):
        kept |= labels.isin(offered)[codes] & (pairs.groupby(codes).cumcount().to_numpy() < EFFECTS_EACH)
    note = f"Type an agent's name, or click one anywhere on the page. {EFFECT_MEANING} {limit}"
    return Explorer("One agent at a time", offered.tolist(), pairs[kept].reset_index(), note.strip())


def _leading_cells(effects: Influence, offered: "pd.Index") -> Flags:
    """The largest in each offered agent's row and column, with one to spare for its own cell."""
    logs, kept = effects.log_matrix, np.zeros(effects.matrix.shape, bool)
    for lines, marks, labels in ((logs, kept, effects.sources), (logs.T, kept.T, effects.targets)):
        last = min(EFFECTS_EACH, lines.shape[1] - 1)
        for line in np.flatnonzero(label_index(labels).isin(offered)):
            marks[line, np.argpartition(-lines[line], last)[: last + 1]] = True
    return kept
