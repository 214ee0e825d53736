"""Recipes for ATLAS's PHYSLITE, for use inside an analysis. They are written in share/barn/atlas.barn."""

from ._recipes import finder

__getattr__ = finder(__name__)
