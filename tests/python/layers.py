"""Random layers of every dialect, and an interpreter of a translation's steps."""

import numpy as np

from ndpool import Spec, pool

DIALECTS = ["burn", "keras", "onnx", "tensorrt", "tflite", "torch", "tract"]
ONE_AXIS_DIALECTS = [each for each in DIALECTS if each != "tflite"]
VERSIONS = {
    "burn": ["0.19", "0.20", "0.21", "0.22"],
    "onnx": [7, 10, 13, 18, 19, 22],
    "tract": [None, "0.17", "0.23.7", "0.23.8"],
}


class Dice:
    def __init__(self, rng, axes=None):
        self.rng = rng
        self.axes = axes or self.pick(1, 1, 2, 2, 2, 3)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def coin(self):
        return self.pick(False, True)

    def sizes(self, low, high):
        return self.rng.integers(low, np.add(high, 1), self.axes).tolist()

    def dilations(self):
        return self.sizes(1, self.pick(1, 1, 3))


def _torch(dice, version):
    family = dice.pick(*["MaxPool", "AvgPool"] * 3, "LPPool", "AdaptiveMaxPool", "AdaptiveAvgPool")
    kernel = dice.sizes(1, 5)
    given = {"kernel_size": kernel, "stride": dice.sizes(1, 4)}
    if family.startswith("Adaptive"):
        given = {"output_size": dice.pick(1, [size or None for size in dice.sizes(0, 4)])}
    elif family == "LPPool":
        given["norm_type"] = dice.pick(1, 2, 2.5, 3)
    else:
        given |= {"padding": dice.sizes(0, np.floor_divide(kernel, 2)), "ceil_mode": dice.coin()}
    if family == "MaxPool":
        given["dilation"] = dice.dilations()
    if family == "AvgPool":
        given["count_include_pad"] = dice.coin()
    if family == "AvgPool" and dice.axes > 1:
        given["divisor_override"] = dice.pick(None, None, None, -3)
    return f"{family}{dice.axes}d", given, dice.pick("NC", "NC", "C") + "S" * dice.axes


def _keras(dice, version):
    name = f"{dice.pick('Max', 'Average')}Pooling{dice.axes}D"
    given = {"data_format": dice.pick("channels_last", "channels_first")}
    layout = ("N{}C" if given["data_format"] == "channels_last" else "NC{}").format("S" * dice.axes)
    if dice.pick(True, *[False] * 7):
        return f"Global{name}", given | {"keepdims": dice.coin()}, layout
    if dice.pick(True, *[False] * 6):
        return f"Adaptive{name}", given | {"output_size": dice.sizes(1, 4)}, layout
    window = {"pool_size": dice.sizes(1, 5), "strides": dice.sizes(1, 4)}
    return name, given | window | {"padding": dice.pick("valid", "same", "same")}, layout


def _onnx(dice, version):
    name = dice.pick("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool")
    given = {"p": dice.pick(1, 2, 3)} if name == "LpPool" else {}
    layout = "NC" + "S" * dice.axes
    if dice.pick(True, *[False] * 9):
        return f"Global{name}", given, layout
    given |= {"kernel_shape": dice.sizes(1, 4), "strides": dice.sizes(1, 4)}
    if dice.pick(True, True, False):
        most = np.subtract(given["kernel_shape"], dice.pick(1, 1, 1, 1, -1))
        given["pads"] = dice.sizes(0, most) + dice.sizes(0, most)
    else:
        given["auto_pad"] = dice.pick("VALID", "SAME_UPPER", "SAME_LOWER")
    if version >= (18 if name == "LpPool" else 10):
        given["ceil_mode"] = dice.pick(0, 1)
    if version >= {"MaxPool": 10, "LpPool": 18, "AveragePool": 19}[name]:
        given["dilations"] = dice.dilations()
    if name == "AveragePool":
        given["count_include_pad"] = dice.pick(0, 1)
    return name, given, layout


def _burn(dice, version):
    dice.axes = min(dice.axes, 2)
    layout = "NC" + "S" * dice.axes

    def bare(values):
        return values[0] if len(values) == 1 else values

    if dice.pick(True, *[False] * 7):
        return f"AdaptiveAvgPool{dice.axes}dConfig", {"output_size": bare(dice.sizes(1, 4))}, layout
    pads = dice.sizes(0, 3)
    if version >= "0.21":
        pads = pads + dice.pick(pads, dice.sizes(0, 3))
    padding = dice.pick("Valid", "Same", {"Explicit": bare(pads)}, {"Explicit": bare(pads)})
    is_odd = padding == "Same" and version < "0.21"
    given = {
        "kernel_size": bare([size | is_odd for size in dice.sizes(1, 5)]),
        "stride" if dice.axes == 1 else "strides": bare(dice.sizes(1, 4)),
        "padding": padding,
    }
    if version != "0.19":
        given["ceil_mode"] = dice.coin()
    if dice.coin():
        return f"MaxPool{dice.axes}dConfig", given | {"dilation": bare(dice.dilations())}, layout
    return f"AvgPool{dice.axes}dConfig", given | {"count_include_pad": dice.coin()}, layout


def _tract(dice, version):
    sides = [dice.sizes(0, 3), dice.sizes(0, 3), dice.coin()]
    paddings = ["Valid", "SameUpper", "SameLower", {"Explicit": sides}, {"ExplicitOnnxPool": sides}]
    if version == "0.17":
        del paddings[4]
    elif version is not None:
        paddings[3] = {"Explicit": sides[:2]}
    given = {
        "data_format": dice.pick("NCHW", "NHWC", "CHW", "HWC"),
        "kernel_shape": dice.sizes(1, 4),
        "strides": dice.sizes(1, 4),
        "dilations": dice.dilations(),
        "padding": dice.pick(*paddings),
    }
    layout = given["data_format"].replace("HW", "S" * dice.axes)
    if dice.coin():
        return "MaxPool", given, layout
    flags = {"normalize": dice.pick(True, True, False), "count_include_pad": dice.coin()}
    return "SumPool", given | flags, layout


def _tensorrt(dice, version):
    given = {
        "window_size": dice.sizes(1, 5),
        "stride": dice.sizes(1, 4),
        "pre_padding": dice.sizes(0, 3),
        "post_padding": dice.sizes(0, 3),
        "padding_mode": dice.pick(*range(6)),
        "average_count_excludes_padding": dice.coin(),
        "blend_factor": dice.pick(0.0, 0.25, 1.0),
    }
    name = dice.pick(*["kMAX", "kAVERAGE"] * 3, "kMAX_AVERAGE_BLEND")
    return name, given, "NC" + "S" * dice.axes


def _tflite(dice, version):
    dice.axes = 2
    names = "filter_height", "filter_width", "stride_h", "stride_w"
    given = dict(zip(names, dice.sizes(1, 5) + dice.sizes(1, 4), strict=True))
    given |= {"padding": dice.pick("VALID", "SAME", "SAME"), "type": "FLOAT32"}
    return dice.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), given, "NSSC"


_MAKERS = dict(
    zip(DIALECTS, (_burn, _keras, _onnx, _tensorrt, _tflite, _torch, _tract), strict=True)
)


class RandomLayer:
    def __init__(self, rng, dialect, axes=None, version=None):
        self.dice = Dice(rng, axes)
        self.dialect = dialect
        self.version = version or self.dice.pick(*VERSIONS.get(dialect, [None]))
        # In the layout, each S is a pooled axis.
        self.name, self.attributes, self.layout = _MAKERS[dialect](self.dice, self.version)

    def __repr__(self):
        return f"{self.dialect}:{self.version} {self.name} {self.attributes}"

    def __call__(self, x):
        return run_layer(self.dialect, self.name, self.version, self.attributes, x)

    def random_input(self, longest=13):
        """One that a window fits, with values of both signs."""
        rng = self.dice.rng
        while True:
            shape = [{"N": 2, "C": 3}.get(a) or rng.integers(1, longest + 1) for a in self.layout]
            x = rng.integers(-50, 50, shape).astype(np.float32)
            try:
                self(x)
            except ValueError as error:
                assert "no window fits" in str(error)
                longest += 1
            else:
                return x


def run_layer(dialect, name, version, attributes, x):
    if dialect == "keras" and name.startswith("Global") and not attributes.get("keepdims"):
        y = run_layer(dialect, name, version, attributes | {"keepdims": True}, x)
        first = 2 if attributes.get("data_format") == "channels_first" else 1
        return y.squeeze(tuple(range(first, first + x.ndim - 2)))
    return pool(x, Spec.from_dialect(dialect, name, version, **attributes))


def with_numbers(steps, shape, x):
    """The steps, with their sizes worked out for this input."""
    lengths = {name: size for name, size in zip(shape, x.shape, strict=True) if type(name) is str}
    for name in [name for name in lengths if name.startswith("2*")]:
        lengths[name[2:]] = lengths[name] // 2

    def evaluated(value):
        if isinstance(value, list):
            return [eval(size, {}, lengths) if isinstance(size, str) else size for size in value]
        return value

    return [
        step._replace(arguments={key: evaluated(value) for key, value in step.arguments.items()})
        for step in steps
    ]


def run_steps(steps, dialect, version, x):
    for name, given in steps:
        if name == "pad":
            sides = list(zip(given["before"], given["after"], strict=True))
            x = np.pad(x, sides, constant_values=given["value"])
        elif name == "crop":
            x = x[tuple(map(slice, given["start"], given["stop"]))]
        elif name in ("transpose", "squeeze", "unsqueeze"):
            x = getattr(np, name, np.expand_dims)(x, tuple(given["axes"]))
        elif name in ("abs", "scale"):
            x = np.abs(x) if name == "abs" else x * given["factor"]
        else:
            x = run_layer(dialect, name, version, given, x)
    return x
