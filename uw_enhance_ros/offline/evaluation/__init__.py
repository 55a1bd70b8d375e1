"""`evaluate`: did processing help on this footage, and where did it fail?"""
