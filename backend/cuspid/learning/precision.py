"""Mixed precision for training."""

import torch


def fast_arithmetic(device: torch.device) -> torch.autocast:
    """bfloat16 products where the hardware has them; emulated, they are far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
