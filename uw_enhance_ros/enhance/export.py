"""A network as an ONNX graph: `image`, 1×3×H×W RGB in [0, 1] at any size, to `enhanced`."""

import io
import warnings
from typing import Any

import numpy as np
import torch

from uw_enhance_ros.enhance.network import Network
from uw_enhance_ros.errors import ModelError, require_extra
from uw_enhance_ros.frames import trial_frame

_OPSET = 17  # the newest that JetPack 6.0's TensorRT 8.6 reads


def to_onnx(network: Network) -> bytes:
    """Export `network`, and check the result at a size other than the traced one."""
    require_extra("export", "onnx", "onnxruntime")
    image = torch.tensor(trial_frame() / 255, dtype=torch.float32).permute(2, 0, 1)[None]
    free_size = {2: "height", 3: "width"}
    by_tracing: dict[str, Any] = {"dynamo": False} if torch.__version__ >= "2.5" else {}
    content: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is old, but torch 2.4 has no other
        torch.onnx.export(
            network,
            (image[..., :50, :70],),
            content,
            input_names=["image"],
            output_names=["enhanced"],
            dynamic_axes={"image": free_size, "enhanced": free_size},
            opset_version=_OPSET,
            **by_tracing,
        )
    (exported,) = onnx_session(content.getvalue()).run(None, {"image": image.numpy()})
    if not np.allclose(exported, network(image).detach().numpy(), atol=1 / 255):
        raise ModelError("the exported model does not agree with torch")
    return content.getvalue()


def onnx_session(content: bytes) -> Any:
    """ONNX Runtime on the CPU, with as many threads as torch may use."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
