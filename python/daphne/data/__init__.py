"""Files and frames to one `Dataset`."""
