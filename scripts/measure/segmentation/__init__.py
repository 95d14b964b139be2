"""The segmenter's figures."""
