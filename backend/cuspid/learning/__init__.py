"""What all of Cuspid's networks share: model files, the training loop, loss curves and several processes."""
