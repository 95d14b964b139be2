"""The tooth latent representation: a frame and a shape code from the points of each tooth."""
