"""Teeth."""
