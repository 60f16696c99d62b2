"""MATLAB files, versions 4 to 7.3, and the EEGLAB datasets among them."""
