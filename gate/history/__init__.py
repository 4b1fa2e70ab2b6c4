"""Past runs, and what they teach: pass rates, touches, calibration."""
