"""Generated crowns as scans show them: cut open, noisy, meshed anew, or with roots. All lie in their tooth frames."""

import numpy as np

from cuspid.geometry.parts import part
from cuspid.geometry.surface import rim
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

ROOT_RINGS = 16


def cut_open(crown: Mesh, random: np.random.Generator) -> Mesh:
    """Without its base, what a scalloped gum hides, and the walls that its neighbours hide."""
    low, high = crown.vertices.min(0), crown.vertices.max(0)
    x, y, z = crown.vertices.T
    across = (2 * x - low[0] - high[0]) / (high[0] - low[0])
    gum = low[2] + random.uniform(0.3, 1.8) + random.uniform(0, 2) * across**2 + random.normal(0, 0.12) * y
    hidden = (z < gum) | _on_base(crown)
    for side in (-1, 1):
        outward = crown.vertices @ (side, *random.normal(0, 0.25, 2))
        hidden |= outward > outward.max() - random.uniform(-0.2, 0.8)
    return part(crown.vertices, crown.faces[~hidden[crown.faces].all(1)])


def noisy(crown: Mesh, random: np.random.Generator) -> Mesh:
    """With a scanner's grain, and the smooth bumps and wear that no shape model holds."""
    waves = np.sin(crown.vertices @ random.normal(0, 0.6, (3, 6)) + random.uniform(0, 2 * np.pi, 6))
    bumps = waves @ random.normal(0, random.uniform(0, 0.08), (6, 3))
    return Mesh(crown.vertices + bumps + random.normal(0, random.uniform(0, 0.04), bumps.shape), crown.faces)


def remeshed(crown: Mesh, random: np.random.Generator) -> Mesh:
    """Decimated, by merging the vertices in each cell of a slanted grid."""
    cells = np.floor(crown.vertices @ rigid.rotation_of(random.normal(0, 2, 3)) / random.uniform(0.25, 0.5))
    cell = np.unique(cells @ (1, 1e3, 1e6), return_inverse=True)[1]
    vertices = np.column_stack([np.bincount(cell, axis) for axis in crown.vertices.T]) / np.bincount(cell)[:, None]
    faces = cell[crown.faces]
    return part(vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(1)])


def rooted(crown: Mesh, random: np.random.Generator) -> Mesh:
    """With its base drawn out into a bent root, which forks under a wide crown."""
    vertices, base = crown.vertices.copy(), _on_base(crown)
    offset = vertices[base, :2] - vertices[base, :2].mean(0)
    offset /= np.abs(offset).max(0)
    depth = np.clip(1 - np.linalg.norm(offset, axis=1), 0, 1) ** random.uniform(0.5, 1)
    if np.ptp(vertices[:, 0]) > 9.5:
        depth *= 0.4 + 1.2 * np.minimum(np.abs(offset[:, 0]) * 2.5, 1)
    drawn = (depth / depth.max())[:, None]
    vertices[base] += drawn * (*random.normal(0, 0.8, 2), -random.uniform(6, 16))
    vertices[base, :2] += drawn**3 * random.normal(0, 0.8, 2)
    return Mesh(vertices, crown.faces)


def rooted_at_rim(crown: Mesh, random: np.random.Generator) -> Mesh:
    """With its base cut away, and a tapering root joined to the rim, as when a scan's crown is given a root."""
    open_crown = part(crown.vertices, crown.faces[~_on_base(crown)[crown.faces].all(1)])
    edges = rim(open_crown.faces)[0]
    on_rim, edges = np.unique(edges, return_inverse=True)
    ring = open_crown.vertices[on_rim]
    apex = ring.mean(0) + np.array([*random.normal(0, 1.5, 2), -random.uniform(9, 16)])
    down = np.linspace(0, 1, ROOT_RINGS + 1)[1:, None, None]
    rings = ring.mean(0) + down * (apex - ring.mean(0)) + (1 - down ** random.uniform(1, 3)) * (ring - ring.mean(0))
    numbers = np.vstack([on_rim, len(open_crown.vertices) + np.arange(rings.size // 3).reshape(ROOT_RINGS, -1)])
    (a, b), (c, d) = (own[:, edges.reshape(-1, 2).T].swapaxes(0, 1) for own in (numbers[:-1], numbers[1:]))
    wall = np.concatenate([np.dstack([b, a, c]), np.dstack([b, c, d])]).reshape(-1, 3)
    return Mesh(np.vstack([open_crown.vertices, *rings]), np.vstack([open_crown.faces, wall]))


def scalloped(crown: Mesh, random: np.random.Generator) -> Mesh:
    """Still closed, but with a base that rises toward the neighbours and to one side, as the gum does."""
    low, high = crown.vertices.min(0), crown.vertices.max(0)
    across, out, _ = ((2 * crown.vertices - low - high) / (high - low)).T
    rise = random.uniform(-0.3, 0.6) + random.uniform(0, 1.5) * across**2 + random.normal(0, 0.4) * out
    depth = np.clip(2 * crown.vertices[:, 2] / low[2] - 0.5, 0, 1)
    return Mesh(crown.vertices + np.outer(rise * depth**2, (0, 0, 1)), crown.faces)


DAMAGES = {"rooted": (rooted, 0.2), "open": (cut_open, 0.55), "remeshed": (remeshed, 0.4), "noisy": (noisy, 0.7)}


def damaged(crown: Mesh, random: np.random.Generator) -> Mesh:
    """Each of DAMAGES with its chance, though a tooth with a root is never cut open."""
    chosen = [damage for damage, chance in DAMAGES.values() if random.random() < chance]
    for damage in chosen:
        if not (damage is cut_open and rooted in chosen):
            crown = damage(crown, random)
    return crown


def _on_base(crown: Mesh) -> np.ndarray:
    """Which vertices (V,) belong to the floor that closes the crown at the gum."""
    a, b, c = crown.vertices[crown.faces.T]
    normals = np.cross(b - a, c - a)
    facing_down = (normals[:, 2] < -0.6 * np.linalg.norm(normals, axis=1)) & (a[:, 2] < 0)
    return np.bincount(crown.faces[facing_down].ravel(), minlength=len(crown.vertices)) > 0
