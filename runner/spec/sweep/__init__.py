"""Runs an entry or a script for each point of a grid, in processes that do nothing else.

    job ─┬─ reuse ── store
         ├─ ledger ── results
         └─ pool ─┬─ thread ───────────── process ──▶ worker
                  └─ Cluster ─▶ Ray actor ─ process ──▶ worker

A point runs in the same kind of process with Ray as without, and never in Ray's own. That fixes
its hash seed, catches all that it prints, and lets it crash alone.
"""
