"""Views of effects between pairs of agents."""

import numpy as np
import pandas as pd

from socialcausal._base.labels import label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._base.wording import number
from socialcausal.errors import Message
from socialcausal.model.influence import SMALLER_QUERIES, Influence, StrongestEffects
from socialcausal.model.results import ModelResult
from socialcausal.output.report import MAX_CHARTED, Bars, Explorer, Report, Section, ViewContext, view

EFFECTS_EACH = 10
MAX_EXPLORED = 10_000  # agents; each adds up to twenty pairs to the page
MAX_SORTED_PAIRS = 2_000_000  # the weaker ones stay source by source, as sorting them would take seconds
BYTES_PER_SORTED_PAIR = 40  # its place in the order, and its copy


def effect_meaning(result: ModelResult) -> str:
    return f"An effect is the fall in an agent's {result.model.link.noun}. A negative one is a rise."


@view.register
def effects(result: Influence | StrongestEffects, context: ViewContext) -> Report:
    return pairs_report(result, result.to_frame())


def pairs_report(result: Influence | StrongestEffects, pairs: pd.DataFrame) -> Report:
    table = _strongest_first(pairs)

    def sections() -> list[Section]:
        bars = Bars("The strongest effects", table.head(MAX_CHARTED).select_dtypes("number"))
        sources, targets = (table.index.unique(end) for end in ("source", "target"))
        if min(len(sources), len(targets)) <= 1:
            return [bars]
        offered = sources.append(targets).unique()[:MAX_EXPLORED]
        return [bars, explorer(offered, result, "Only the pairs in the table below are considered.")]

    finding = Message(_strongest_effect(table, result.model.link.noun), "\n", result.finding())
    note = effect_meaning(result)
    return Report("Who moves whom", finding, table, note, sections, "The effects, strongest first")


def _strongest_first(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs of different agents, or of an agent with itself if there is no other."""
    require_memory(BYTES_PER_SORTED_PAIR * len(pairs), f"sorting {len(pairs):,} pairs", SMALLER_QUERIES)
    (sources, targets), (rows, columns) = pairs.index.levels, pairs.index.codes
    others = targets.get_indexer(sources)[rows] != columns
    return pairs.iloc[_descending(pairs["log_effect"].to_numpy(), others)] if others.any() else pairs


def _descending(logs: Floats, kept: Flags) -> Integers:
    """The rows that are kept: the `MAX_SORTED_PAIRS` largest in order, and then the rest as they come."""
    strong = kept
    if np.count_nonzero(kept) > MAX_SORTED_PAIRS:
        strong = kept & (logs > np.partition(logs[kept], -MAX_SORTED_PAIRS - 1)[-MAX_SORTED_PAIRS - 1])
    head = np.flatnonzero(strong)
    return np.r_[head[np.argsort(-logs[head], kind="stable")], np.flatnonzero(kept & ~strong)]


def _strongest_effect(table: pd.DataFrame, noun: str) -> str:
    if table.empty or table["log_effect"].iloc[0] == -np.inf:
        return "No source moves any target: none is heard by one, even through others, or none would change."
    first, (source, target) = table.iloc[0], table.index[:1].tolist()[0]
    verb = "raises" if np.signbit(first["effect"]) else "lowers"
    return (
        f"The strongest effect is that of {source!r} on {target!r}: pinning the first "
        f"{verb} the second's {noun} by {number(abs(first['effect']), first['log_effect'])}."
    )


def explorer(offered: pd.Index, result: Influence | StrongestEffects, limit: str) -> Explorer:
    pairs = result.to_frame()
    if isinstance(result, Influence):
        pairs = _strongest_first(pairs[_leading_cells(result, offered).ravel()])
    kept = np.zeros(len(pairs), bool)
    for labels, codes in zip(pairs.index.levels, pairs.index.codes, strict=True):
        kept |= labels.isin(offered)[codes] & (pairs.groupby(codes).cumcount().to_numpy() < EFFECTS_EACH)
    note = f"Type an agent's name, or click one anywhere on the page. {effect_meaning(result)} {limit}"
    return Explorer("One agent at a time", offered, pairs[kept].reset_index(), note.strip())


def _leading_cells(result: Influence, offered: pd.Index) -> Flags:
    """The largest in each offered agent's row and column, with one to spare for its own cell."""
    logs, kept = result.log_matrix, np.zeros(result.matrix.shape, bool)
    for lines, marks, labels in ((logs, kept, result.sources), (logs.T, kept.T, result.targets)):
        last = min(EFFECTS_EACH, lines.shape[1] - 1)
        for line in np.flatnonzero(label_index(labels).isin(offered)):
            marks[line, np.argpartition(-lines[line], last)[: last + 1]] = True
    return kept
