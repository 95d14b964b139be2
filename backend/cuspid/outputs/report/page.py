"""The report: one HTML file that needs nothing beside it."""

import base64
import io
from importlib.resources import files
from itertools import chain

import jinja2
import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid_shared import __version__, fdi
from cuspid_shared.delivery import DISCLAIMER
from cuspid_shared.delivery.animation import Animation, mesh_at
from cuspid_shared.delivery.views import View, views_of
from cuspid_shared.plan import Plan
from cuspid_shared.records import Record

from ..printing.label import case_code
from .picture import picture
from .tables import Table, active_stages, efforts

PICTURE_PIXELS = {"large": 900, "small": 480}
ROWS = {"large": ("front",), "small": ("right", "left", "upper", "lower")}


def report_html(animation: Animation, tables: list[Table], name: str) -> str:
    plan, views = animation["plan"], views_of(animation)

    def pictures(size: str) -> list[tuple[str, str]]:
        part = [views[name] for name in ROWS[size] if name in views]
        return list(chain(*on_all_cores(lambda view: _before_and_after(animation, view, PICTURE_PIXELS[size]), part)))

    source = files("cuspid.outputs.report").joinpath("report.html.j2").read_text("utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined).render(
        name=name,
        code=case_code(plan),
        figures=_figures(plan),
        pictures={size: pictures(size) for size in ROWS},
        stages=plan.stages,
        tick=1 if plan.stages <= 40 else 5 if plan.stages <= 120 else 10,
        chart={arch: _chart_rows(plan, arch) for arch in active_stages(plan)},
        tables=[table for table in tables if table.printed],
        disclaimer=DISCLAIMER,
        version=__version__,
    )


def _figures(plan: Plan) -> list[tuple[str, str]]:
    return [
        *((str(count), f"{arch} stages") for arch, count in active_stages(plan).items()),
        (
            f"{plan.stages * plan.settings.days_per_stage / 7:.0f} weeks",
            f"at {plan.settings.days_per_stage} days a stage",
        ),
        (f"{sum(entry['mm'] for entry in plan.ipr):.1f} mm", "IPR in all"),
        (str(sum(bool(record.get("accepted")) for record in plan.attachments)), "attachments"),
        ("Passed" if plan.valid else "Failed", "validity check"),
    ]


def _chart_rows(plan: Plan, arch: fdi.Arch) -> list[Record]:
    return [
        {
            "tooth": tooth,
            "efforts": efforts(plan, tooth).clip(max=1).tolist(),
            "attached": any(record["tooth"] == tooth and record.get("accepted") for record in plan.attachments),
            "marks": [(max(entry["stage"], 1), "◆") for entry in plan.ipr if tooth in entry["teeth"]]
            + [(entry["stage"], "✕") for entry in plan.extractions if entry["tooth"] == tooth],
        }
        for tooth in fdi.along_arch(plan.poses, arch)
    ]


def _before_and_after(animation: Animation, view: View, width: int) -> list[tuple[str, str]]:
    """Two captions and pictures, framed alike."""
    outline, camera = view.outline(animation)[:, :2], view.camera(animation)
    centre, span = (outline.min(axis=0) + outline.max(axis=0)) / 2, np.ptp(outline, axis=0) + 4
    shape = 0.6 if len(view.arches) > 1 else 0.85
    size = width, round(width * shape)
    shots = []
    for moment, stage in (("before", 0), ("after", animation["plan"].stages)):
        seen = [part for part in animation["parts"] if view.shows(part, before=not stage) and part["visible"][stage]]
        parts = [(mesh_at(animation, part, stage, camera), part["colours"]) for part in seen]
        picture(parts, centre, max(span[0], span[1] / shape), size).save(jpeg := io.BytesIO(), "JPEG", quality=90)
        shots.append(
            (f"{view.title}, {moment}", f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}")
        )
    return shots
