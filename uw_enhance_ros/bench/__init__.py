"""Speed on this machine, through each interface, beside baselines from the same run."""
