"""What a reader read, assumed and left out."""

from dataclasses import dataclass, field

from socialcausal.errors import joined


@dataclass(frozen=True)
class Origin:
    """Where a network or a set of posts came from. The readers make one.

    Attributes
    ----------
    source, format : str
        The name of the file or object, and what it was read as.
    edges : str or None
        For a network, the direction in which its edges were read.
    counts : dict
        From plain words, such as "empty rows", to how many there were. A kind with none is absent.
    notes : tuple of str
        Sentences about what was assumed.

    Examples
    --------
    >>> import socialcausal as sc
    >>> import io
    >>> sc.read_network(io.StringIO("follower,followee\\nann,bo\\n")).origin.counts
    {'agents': 2, 'edges': 1}
    """

    source: str
    format: str
    edges: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        """Put the record into words.

        Returns
        -------
        str
            A line with the counts, and one for each note.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Origin("follows.csv", "CSV", counts={"agents": 2}).summary()
        'Read follows.csv (CSV). Agents: 2.'
        """
        counts = "; ".join(f"{what}: {count:,}" for what, count in self.counts.items())
        return joined(
            "\n", [f"Read {self.source} ({self.format}). {counts[:1].upper()}{counts[1:]}.", *self.notes]
        )
