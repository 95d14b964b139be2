"""A network's weights to and from the arrays of a model file."""

from collections.abc import Mapping

import numpy as np
import torch

from cuspid_shared.errors import BadInput


def weights_of(network: torch.nn.Module, prefix: str = "", half: bool = False) -> dict[str, np.ndarray]:
    """With `half`, matrices are stored in 16 bits; vectors, which weigh nothing, stay exact."""
    arrays = {prefix + name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
    return {
        name: array.astype(np.float16) if half and array.ndim > 1 and array.dtype == np.float32 else array
        for name, array in arrays.items()
    }


def load_weights(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    try:
        network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise BadInput("The model's weights do not fit the network that it names. Train it again.") from error
