"""A generated crown for a gap in a patient's mouth, standing still or following a treatment."""
