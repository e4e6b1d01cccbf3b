"""The contenders. Importing this loads none of them."""

from typing import NamedTuple


class Peer(NamedTuple):
    title: str
    module: str | None  # in this folder; None for those in ../native, which are looped in C++
    core: bool  # one of the four that the 32 layers are judged against


PEERS = {
    "pytorch": Peer("PyTorch", "pytorch", core=True),
    "onednn": Peer("oneDNN", None, core=True),
    "onnxruntime": Peer("ONNX Runtime", "onnx_runtime", core=True),
    "xnnpack": Peer("XNNPACK", None, core=True),
    "openvino": Peer("OpenVINO", "open_vino", core=False),
    "opencv": Peer("OpenCV", "opencv", core=False),
    "scipy": Peer("SciPy", "ndimage", core=False),
}
