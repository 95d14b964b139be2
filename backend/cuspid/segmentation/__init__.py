"""From a raw scan of a jaw to its teeth."""
