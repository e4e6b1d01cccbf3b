"""The axes of OME-Zarr images, and their metadata in versions 0.4 and 0.5."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..messages import CommandError
from .contents import STACK_DIMS, Contents, Spacing

_CHANNEL_NAMES = ("c", "s", "channel", "channels", "band", "bands")
# The order in which an image's axes must come. An axis of no known kind stands for the channels.
_PLACES = {"time": 0, "channel": 1, None: 1, "space": 2}


def image_in(attributes: Mapping[str, Any]) -> Any:
    """The first entry of a group's `multiscales`, or None if it is no OME-Zarr image."""
    match attributes.get("ome", dict(attributes)):
        case {"multiscales": [{"datasets": [{"path": str()}, *_]} as image, *_]}:
            return image
    return None


def first_level(image: Any) -> str:
    name: str = image["datasets"][0]["path"]
    if name.startswith("/") or ".." in name.split("/"):
        raise CommandError(f"its first level is {name!r}, which lies outside it; name that array")
    return name


def describe(level: Contents, attributes: Mapping[str, Any], name: str) -> Contents:
    """Adds what a group with these attributes says about its array of this name."""
    image, rank = image_in(attributes), level.array.ndim
    try:
        entry = next((each for each in image["datasets"] if each["path"] == name), None)
        if entry is None:
            return level
        # Versions before 0.4 give only the axes' names, or imply them.
        given = image.get("axes", STACK_DIMS[-rank:])
        axes = [{"name": each} if isinstance(each, str) else each for each in given]
        spacing = [Spacing(0, 1, each.get("unit")) for each in axes]
        for owner in (entry, image):
            for step in owner.get("coordinateTransformations") or ():
                scale = step["scale"] if step["type"] == "scale" else [1] * rank
                shift = step["translation"] if step["type"] == "translation" else [0] * rank
                spacing = [
                    Spacing(each.first * by + plus, each.step * by, each.unit)
                    for each, by, plus in zip(spacing, scale, shift, strict=True)
                ]
        dims = tuple(axes[axis]["name"] for axis in range(rank))
        by_name = dict(zip(dims, spacing, strict=True))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CommandError(
            f"its OME-Zarr metadata does not give each of its {rank} axes a name, a scale and a "
            "translation as versions 0.4 and 0.5 do; copy the array out of its group"
        ) from error
    display = attributes.get("ome", attributes).get("omero")
    return replace(level, dims=dims, spacing=by_name, display=display)


def axis_types(dims: Sequence[str]) -> list[str | None]:
    """OME-Zarr's type for each name. Space is the last two of the other axes, and z."""
    types: list[str | None] = []
    for name in map(str.lower, dims):
        is_time = name == "t" or "time" in name
        types.append("time" if is_time else "channel" if name in _CHANNEL_NAMES else None)
    others = [axis for axis, each in enumerate(types) if each is None]
    for axis in others:
        if axis in others[-2:] or dims[axis].lower() in ("z", "y", "x"):
            types[axis] = "space"
    return types


def axis_order(dims: Sequence[str]) -> list[int]:
    """The axes in the order that OME-Zarr needs. Refuses those that it cannot hold."""
    places = [_PLACES[each] for each in axis_types(dims)]
    if places.count(0) > 1 or places.count(1) > 1 or places.count(2) not in (2, 3):
        raise CommandError(
            f"IN has the axes {','.join(dims)}, but OME-Zarr holds two or three of space, one of "
            f"time and one of channels; say what they are with --dims, from {','.join(STACK_DIMS)}"
        )
    return sorted(range(len(dims)), key=places.__getitem__)
