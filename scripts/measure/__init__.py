"""Reproducing the manual's figures."""
