"""Loops whose rounds touch separate cells run in place, in strips, on a team of threads."""
