"""The motion paper's tooth encoders: a frame and a shape code from the points of each tooth."""
