"""Muscle synergies from EMG."""
