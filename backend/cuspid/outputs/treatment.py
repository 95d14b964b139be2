"""A plan with its meshes, checked again: where every output starts."""

from dataclasses import replace

from cuspid.analysis.attachments import with_true_reasons
from cuspid.analysis.findings import with_findings
from cuspid.intake.case import Case
from cuspid.staging.check import check_plan, relation_in
from cuspid.teeth import prepare
from cuspid.teeth.facing import faced_like
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.delivery.animation import Animation
from cuspid_shared.errors import BadInput
from cuspid_shared.plan import Plan
from cuspid_shared.progress import Progress, part_of, silent

from .animation import animation_of
from .gum import Gum, grow_gum
from .jaws import jaws_of


class Treatment:
    """Its `plan` is valid only if the stored plan says so and passes the check again. Its findings are fresh."""

    def __init__(
        self, case: Case, plan: Plan, progress: Progress = silent, workspace: Workspace = DEFAULT_WORKSPACE
    ) -> None:
        given = {tooth: mesh.hash for tooth, mesh in case.teeth.items()}
        if others := [tooth for tooth, digest in plan.meshes.items() if given.get(tooth) != digest]:
            raise BadInput(f"The plan was made for other meshes of {fdi.listed(others)}. Plan these teeth again.")
        progress(0.0, "Checking the plan")
        teeth = prepare({tooth: case.teeth[tooth] for tooth in plan.meshes}, workspace)
        self.teeth = faced_like(teeth, plan.frames, workspace)
        relation = relation_in(plan, self.teeth)
        check = check_plan(plan, self.teeth, relation)
        self.jaws = jaws_of(case, plan, self.teeth, check["bite_checked"])
        plan = replace(plan, check=plan.check | check, valid=plan.valid and not check["violations"])
        self.plan = with_findings(replace(plan, attachments=with_true_reasons(plan)), self.teeth, relation)

    def gums(self, progress: Progress = silent) -> list[Gum]:
        """One for each of `jaws`."""
        count = len(self.jaws)
        return [grow_gum(jaw, part_of(progress, at / count, (at + 1) / count)) for at, jaw in enumerate(self.jaws)]

    def animation(self, progress: Progress = silent) -> Animation:
        return animation_of(self.plan, self.jaws, self.gums(progress))
