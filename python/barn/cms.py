"""Recipes for CMS's NanoAOD, for use inside an analysis. They are written in share/barn/cms.barn."""

from ._recipes import finder

__getattr__ = finder(__name__)
