"""What teeth are usually like: the mean crowns, the mean arch, and the one fitter of a crown to a surface."""
