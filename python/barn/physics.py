"""Recipes for any experiment, for use inside an analysis. They are written in share/barn/physics.barn."""

from ._recipes import finder

__getattr__ = finder(__name__)
