"""Scripts for developers. Run those in the subfolders as modules: python -m scripts.measure.speed"""
