"""Any shape as faces, ridges and corners, each under a tree of its own.

Two polyhedra come nearest either corner to face or ridge to ridge. So a flat wall of any number of
triangles, and the whole inside of a bore, have nothing but faces to test.
"""

import numpy as np

from dhve_core.records import Record, Table
from dhve_core.vectors import Vec3
from dhve_physics._adjacency import build_mesh
from dhve_physics._tree import build_tree
from dhve_physics.geometry import box_geometry
from dhve_physics.world import NO_TRIANGLE, PLANE, SPHERE, Mesh, Shape, Triangle, World

# A bend below this, in radians, is the rounding of a file's coordinates.
_FLAT = 2e-5
_PLANE_SIZE = 2000.0


class Surface(Record):
    """A ridge is kept as the triangle (a, b, b), and a corner as (a, a, a)."""

    faces: Mesh
    ridges: Mesh
    """Convex edges, rims, and every crease of a shell that has no inside."""
    corners: Mesh
    rounding: float
    """The shape reaches this far past its triangles: a sphere is one rounded corner."""
    reach: float
    """From the origin to the farthest vertex."""


def surfaces_of(world: World) -> Table[Surface]:
    """Return the surface of each of a world's shapes."""
    return Table.of(Surface, [surface_of(shape) for shape in world.shapes])


def surface_of(shape: Shape) -> Surface:
    """Find a shape's ridges and corners. A plane becomes the top of a huge box."""
    if shape.kind == SPHERE:
        centre = _layer(Table.filled(Vec3, 1), np.zeros((1, 3), int))
        return Surface(faces=centre, ridges=Mesh(), corners=centre, rounding=shape.radius)
    if shape.kind == PLANE:
        ground = build_mesh(box_geometry([_PLANE_SIZE] * 3).moved([0, 0, -_PLANE_SIZE / 2]))
        return Surface(faces=ground, ridges=Mesh(), corners=Mesh(), reach=_PLANE_SIZE)
    mesh = shape.mesh
    edges = mesh.edges.array
    is_ridge = edges["bend"] > _FLAT
    if (concave := edges["bend"] < -_FLAT).any():
        is_ridge |= concave & ~_solid_triangles(mesh)[edges["left"]]
    ridges = np.column_stack([edges["a"][is_ridge], edges["b"][is_ridge]])
    corners = _corners(mesh.vertices.array, ridges)
    return Surface(
        faces=mesh,
        ridges=_layer(mesh.vertices, ridges[:, [0, 1, 1]]),
        corners=_layer(mesh.vertices, np.column_stack([corners] * 3)),
        reach=shape.radius,
    )


def _layer(vertices: Table[Vec3], faces: np.ndarray) -> Mesh:
    if not len(faces):
        return Mesh()
    tree, order = build_tree(vertices.array, faces)
    triangles = Table.filled(Triangle, len(faces))
    triangles.array["a"], triangles.array["b"], triangles.array["c"] = faces[order].T
    return Mesh(vertices=vertices, triangles=triangles, tree=tree)


def _solid_triangles(mesh: Mesh) -> np.ndarray:
    """Tell which triangles belong to a closed shell that faces outwards."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    vertices, triangles, edges = mesh.vertices.array, mesh.triangles.array, mesh.edges.array
    rim = edges["right"] == NO_TRIANGLE
    joined = np.ones(np.count_nonzero(~rim), bool), (edges["left"][~rim], edges["right"][~rim])
    _, shell = connected_components(coo_array(joined, shape=(len(triangles),) * 2), directed=False)
    a, b, c = (vertices[triangles[corner]] for corner in "abc")
    solid = np.bincount(shell, np.einsum("ij,ij->i", a - vertices[0], np.cross(b - a, c - a))) > 0
    solid[shell[edges["left"][rim]]] = False
    return np.asarray(solid[shell])


def _corners(vertices: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """Return the ends of ridges, except where one runs straight on into the next."""
    along = vertices[ridges[:, 1]] - vertices[ridges[:, 0]]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    ends, outwards = ridges.T.ravel(), np.concatenate([along, -along])
    meeting = np.bincount(ends, minlength=len(vertices))
    kink = sum(np.bincount(ends, axis, len(vertices)) ** 2 for axis in outwards.T)
    return np.flatnonzero((meeting > 0) & ~((meeting == 2) & (kink < _FLAT**2)))
