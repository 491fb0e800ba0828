"""What all the loops of one run share."""
