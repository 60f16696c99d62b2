"""MATLAB files, versions 5 to 7.3, and the EEGLAB datasets among them."""
