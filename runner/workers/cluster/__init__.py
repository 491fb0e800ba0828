"""Run calls on Ray workers, from a process that never imports Ray.

    the script's process     the gateway's process        each worker's process
    client ── channel ──▶ relay ◀──▶ scheduler, staffing
                            └────────────── Ray ─────────────▶ actor

Ray changes the random stream, signal handlers, warning filters and standard output of the process
that it is in, and may end that process. The gateway takes all this in the script's place.
"""
