"""Check that a device agrees with the CPU, train both models on it, and time it: python -m scripts.measure.gpu [DEVICE]

Exits with 1 if anything disagrees.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from cuspid.crowns.sampler import CrownSampler
from cuspid.motion.model.batch import joined
from cuspid.motion.model.conditions import conditions
from cuspid.motion.model.motion_model import motion_model
from cuspid.simulation.cases import simulate
from cuspid.staging.timing import timing
from cuspid_shared.plan import Plan
from scripts.measure.speed import seconds

POSE_MM, CROWN_MM = 0.05, 0.005  # the plan's tolerances, for overlap and for position
MOTIONS, CROWNS = 16, 1024


def command(device: str, *arguments: object) -> None:
    line = [sys.executable, "-m", "cuspid", *map(str, arguments)]
    subprocess.run(line, check=True, env=os.environ | {"CUSPID_DEVICE": device}, stdout=subprocess.DEVNULL)


def plans_apart_mm(case: Path, device: str) -> float:
    plans = []
    for where in ("cpu", device):
        command(where, "plan", case / "initial", "--target", case / "target", "-o", case / "planned")
        plans.append(Plan.load(case / "planned"))
    one, other = plans
    if one.stages != other.stages or one.notes != other.notes:
        return np.inf
    return max(np.abs((one.poses[it] - other.poses[it]) @ frame[:, 3]).max() for it, frame in one.frames.items())


def main(device: str = "cuda") -> None:
    os.environ["CUSPID_DEVICE"] = device
    print(torch.cuda.get_device_name(device) if device.startswith("cuda") else device, torch.__version__)
    with tempfile.TemporaryDirectory() as scratch:
        cases, crowns = Path(scratch, "cases"), Path(scratch, "crowns")
        command(device, "motion", "simulate", cases, "--cases", 3, "--seed", 800_000, "--finding", "crowding")
        plans_mm = max(plans_apart_mm(case, device) for case in sorted(cases.iterdir()))
        command(device, "motion", "train", cases, "-o", Path(scratch, "motion.model"), "--steps", 10)
        command(device, "crown", "generate", "--tooth", 36, "--count", 8, "-o", crowns)
        command(device, "crown", "train", crowns, "-o", Path(scratch, "crown.model"), "--steps", 10)
        print("Both trainers ran.")

    sampler, draws = CrownSampler(36), torch.randn(8, 17)
    on_cpu = CrownSampler(36, device="cpu").from_draws(draws)
    crowns_mm = (sampler.from_draws(draws.to(device)).cpu() - on_cpu).abs().max().item()
    print(f"From the CPU's, plans differ by {plans_mm:.4f} mm and crowns by {crowns_mm:.4f} mm.")

    model = motion_model()
    batch = joined([conditions(timing(simulate(800_000).problem()), model.shapes, model.steps)] * MOTIONS).to(
        model.device
    )
    noise = torch.randn_like(batch.guide)
    # Reading one number makes the clock wait for the device.
    motions_s = seconds(lambda: model.denoiser.sample(batch, noise)[0, 0, 0].item(), repeats=7)
    crowns_s = seconds(lambda: sampler.sample(CROWNS)[0, 0, 0].item(), repeats=7) / CROWNS
    print(f"{MOTIONS} motions: {1e3 * motions_s:.0f} ms. Crowns in batches of {CROWNS}: {1e6 * crowns_s:.1f} µs each.")
    sys.exit(int(plans_mm > POSE_MM or crowns_mm > CROWN_MM))


if __name__ == "__main__":
    main(*sys.argv[1:])
