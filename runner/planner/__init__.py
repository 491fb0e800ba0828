"""Python source and the types at a loop's entry, in; a plan or a reason, out."""
