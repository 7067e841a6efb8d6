"""The device functions of textures and surfaces."""

from workbench.convert import facts
from workbench.convert.rule import When

FETCHES = set(facts.expand("tex1Dfetch tex2Dgather tex{3D,{1D,2D,Cubemap}{,Layered}}{,Lod,Grad}"))
SURFACE_ACCESSES = facts.table("surface_coordinates")

IN_HARDWARE = When(off=("software-textures",))
