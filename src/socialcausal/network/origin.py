"""What a reader read, assumed and left out."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    """Where a network or a set of posts came from.

    `counts` maps plain words, such as "empty rows", to how many there were; a kind with none is absent.
    `notes` are sentences about what was assumed. `edges` is the direction in which a network was read.
    """

    source: str
    format: str
    edges: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        counts = "; ".join(f"{what}: {count:,}" for what, count in self.counts.items())
        return "\n".join(
            [f"Read {self.source} ({self.format}). {counts[:1].upper()}{counts[1:]}.", *self.notes]
        )
