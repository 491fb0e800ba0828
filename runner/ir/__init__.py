"""The typed, structured intermediate representation, and the plan that is made of it."""
