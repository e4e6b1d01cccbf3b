"""Chooses a pyramid's chunks and shards. A shard of level 0 is also the tile that is read."""

from collections.abc import Callable, Sequence
from math import lcm, prod
from typing import NamedTuple, TypeAlias

from .messages import CommandError

Shape: TypeAlias = tuple[int, ...]

# A chunk's longest side, for two axes of space and for three. Viewers fetch one chunk at a time.
CHUNK_SIDES = {2: 512, 3: 64}
# A shard grows to this many cells, and further only to read IN's chunks once.
AMPLE_CELLS = 1 << 24


class Sharding(NamedTuple):
    chunk: Shape
    shard: Shape
    # The levels whose blocks lie within one tile.
    tile_levels: int

    def shard_for(self, shape: Shape) -> Shape:
        """A small level needs no shard that is larger than itself."""
        sides = zip(self.shard, shape, self.chunk, strict=True)
        return tuple(
            min(side, max(-(-length // chunk), 1) * chunk) for side, length, chunk in sides
        )


def choose_sharding(
    shape: Shape,
    is_space: Sequence[bool],
    factors: Shape,
    levels: int,
    least_levels: int,
    block: Shape,
    fits: Callable[[Shape], bool],
) -> Sharding:
    """`block` is the shape of IN's chunks. A tile holds whole blocks of `least_levels` levels."""

    def sharding(chunk: Shape, shard: Sequence[int]) -> Sharding:
        cuts = [
            (side, factor)
            for side, factor, n in zip(shard, factors, shape, strict=True)
            if side < n
        ]
        held = [n for n in range(levels + 1) if all(side % factor**n == 0 for side, factor in cuts)]
        return Sharding(chunk, Sharding(chunk, tuple(shard), 0).shard_for(shape), max(held))

    longest = CHUNK_SIDES[sum(is_space)]
    while True:
        chunk = tuple(
            max(min(_power_near(longest, factor), length), 1) if spatial else 1
            for length, spatial, factor in zip(shape, is_space, factors, strict=True)
        )
        least = [
            lcm(side, factor**least_levels) for side, factor in zip(chunk, factors, strict=True)
        ]
        if fits((chosen := sharding(chunk, least)).shard):
            break
        if longest == 1:
            sides = " x ".join(map(str, chosen.shard))
            raise CommandError(
                f"a block of {sides} cells must be held whole, and does not fit; "
                "raise --memory, or lower --levels or --factor"
            )
        longest //= 2

    def grow(axes: Sequence[int], is_wanted: Callable[[int], bool]) -> None:
        """Lengthens the shortest side that is wanted, for as long as one fits."""
        nonlocal chosen
        while open_axes := [i for i in axes if chosen.shard[i] < shape[i] and is_wanted(i)]:
            axis = min(reversed(open_axes), key=chosen.shard.__getitem__)
            shard = list(chosen.shard)
            shard[axis] *= max(factors[axis], 2)
            if fits((larger := sharding(chunk, shard)).shard):
                chosen = larger
            else:
                axes = [i for i in axes if i != axis]

    every = range(len(shape))
    grow(every, lambda axis: chosen.shard[axis] < block[axis])
    for axes in ([axis for axis in every if is_space[axis]], every):
        grow(axes, lambda _: prod(chosen.shard) < AMPLE_CELLS)
    return chosen


def _power_near(side: int, factor: int) -> int:
    """Blocks of every level then start at a chunk's corner."""
    if factor == 1:
        return side
    power = 1
    while power * factor * 2 <= side * 3:
        power *= factor
    # A large factor has no power near the side, so a multiple of it must do.
    return power * max(side // power, 1) if power * 2 < side else power
