"""The kernels, in a folder of their own so that only a change to them empties their cache."""
